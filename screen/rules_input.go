package screen

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

// An InputLayout finds the input box: the lowest block of rows that starts with
// Prompt and lies between Top and Bottom. Each pattern is tried on one row.
type InputLayout struct {
	// Prompt matches what precedes the text in the box's first row, and is cut
	// from every row of the box. Without it no box is ever found.
	Prompt *regexp.Regexp `toml:"prompt"`
	// Top matches the row above the box. Unset, any row will do.
	Top *regexp.Regexp `toml:"top"`
	// TopGap is how many other rows may lie between Top and the box. Trim should match them.
	TopGap int `toml:"top_gap"`
	// Bottom matches the row below the box. Unset, the box ends at a blank row.
	Bottom *regexp.Regexp `toml:"bottom"`
	// Rest matches the box's rows after its first. Unset, any that Top does not match.
	Rest *regexp.Regexp `toml:"rest"`
	// Sided says that Prompt starts every row of the box, as a border does, and not just the first.
	Sided bool `toml:"sided"`
	// FooterRows is how many rows that are not blank may follow the box. Zero means 4.
	FooterRows int `toml:"footer_rows"`
	// Cover is tried on all the rows together, and matches a sign that something else
	// takes the keys. What looks like a box then counts only if the cursor is in it.
	Cover *regexp.Regexp `toml:"cover"`
	// Trim matches rows just above the box that are not history, such as a status line.
	Trim *regexp.Regexp `toml:"trim"`
	// Entry matches the first row of a history entry. Unset, any row that is not indented.
	Entry *regexp.Regexp `toml:"entry"`
	// Hint matches text in the box that nobody typed. Dim text needs no pattern.
	Hint *regexp.Regexp `toml:"hint"`
	// Pasted matches what the box shows in place of a long paste.
	Pasted *regexp.Regexp `toml:"pasted"`
}

// find fills in the regions around the box, if one lies in the rows before end.
func (l *InputLayout) find(s *Snapshot, end int, p *page) bool {
	first, past, ok := l.locate(s.Lines[:end])
	if !ok || l.covered(s, first, past) {
		return false
	}
	above, below := first, past
	if l.Top != nil {
		above--
	}
	if l.Bottom != nil {
		below = min(below+1, end)
	}
	history := above
	for history > 0 && (isBlank(s.Lines[history-1]) || matches(l.Trim, s.Lines[history-1])) {
		history--
	}
	entry := max(history-1, 0)
	for entry > 0 && (!l.startsEntry(s.Lines[entry]) || s.spills(entry)) {
		entry--
	}
	p.last = strings.Join(s.Lines[entry:history], "\n")
	p.trim = strings.Join(s.Lines[history:above], "\n")
	p.footer = strings.Join(s.Lines[below:end], "\n")
	p.input = &Input{Rows: past - first, History: s.Lines[:history]}
	p.box, p.input.Draft = l.read(s, first, past)
	return true
}

func (l *InputLayout) covered(s *Snapshot, first, past int) bool {
	if l.Cover == nil || s.Cursor.Visible && first <= s.Cursor.Row && s.Cursor.Row < past {
		return false
	}
	return submatches(l.Cover, s.Text()) != nil
}

// locate returns the range of rows that holds the box's text.
func (l *InputLayout) locate(rows []string) (first, past int, ok bool) {
	if l.Prompt == nil {
		return 0, 0, false
	}
	footer := cmp.Or(l.FooterRows, 4)
	for past = len(rows); past > 0 && footer >= 0; past-- {
		closes := past == len(rows) || isBlank(rows[past])
		if l.Bottom != nil {
			closes = past < len(rows) && l.Bottom.MatchString(rows[past])
		}
		if closes {
			if first, ok = l.opening(rows[:past]); ok {
				return first, past, true
			}
		}
		if past < len(rows) && !isBlank(rows[past]) {
			footer--
		}
	}
	// A tall box that a blank row closes can leave no room for a footer.
	if l.Rest != nil && matches(l.Bottom, "") {
		first, ok = l.opening(rows)
	}
	return first, len(rows), ok
}

// opening returns the first row of a box that ends with rows, if there is one.
func (l *InputLayout) opening(rows []string) (int, bool) {
	for row := len(rows) - 1; row >= 0; row-- {
		prompted := l.Prompt.MatchString(rows[row])
		switch {
		case l.Sided && !prompted:
			return 0, false
		case l.Sided && row > 0 && l.Prompt.MatchString(rows[row-1]):
		case prompted && (l.Top == nil || slices.ContainsFunc(rows[max(0, row-1-max(0, l.TopGap)):row], l.Top.MatchString)):
			return row, true
		case l.Rest != nil:
			if !l.Rest.MatchString(rows[row]) {
				return 0, false
			}
		case matches(l.Top, rows[row]), l.Bottom == nil && isBlank(rows[row]):
			return 0, false
		}
	}
	return 0, false
}

func (l *InputLayout) startsEntry(row string) bool {
	if l.Entry != nil {
		return l.Entry.MatchString(row)
	}
	return row != "" && row[0] != ' '
}

// wordStart matches a row that does not open with a mark, as an entry does.
var wordStart = regexp.MustCompile(`^(\w|[!-~]\S)`)

// spills says that a row is text which the terminal wrapped from the row above, and so is not indented.
func (s *Snapshot) spills(row int) bool {
	above, line := s.Lines[row-1], s.Lines[row]
	// The last cell may have held a space.
	return above != "" && above[len(above)-1] < utf8.RuneSelf && wordStart.MatchString(line) && displaywidth.String(above) >= s.Size.Cols-1
}

// read returns all the text in the box, and the part of it that someone typed.
func (l *InputLayout) read(s *Snapshot, first, past int) (all, draft string) {
	var texts []string
	typed := false
	for row := first; row < past; row++ {
		line, from := s.Lines[row], 0
		if at := l.Prompt.FindStringIndex(line); at != nil && (row == first || l.Sided) {
			from = at[1]
		}
		text := strings.TrimRight(line[from:], " │┃")
		texts = append(texts, text)
		typed = typed || !s.dimmed(row, from, from+len(text))
	}
	all = strings.Join(texts, "\n")
	if !typed && !matches(l.Pasted, all) {
		return all, ""
	}
	if l.Hint != nil {
		return all, strings.TrimSpace(l.Hint.ReplaceAllString(all, ""))
	}
	return all, strings.TrimSpace(all)
}

// dimmed says whether a row's bytes from start to end are blank or drawn as a hint.
// A painted cursor may cover the first character of a hint, in reverse video.
func (s *Snapshot) dimmed(row, start, end int) bool {
	dim, painted := false, false
	for i, r := range s.Lines[row][start:end] {
		attrs := s.styleAt(row, start+i).Attrs
		switch {
		case isBlank(string(r)):
		case attrs&Dim != 0:
			dim = true
		case attrs&Reverse != 0 && !dim && !painted:
			painted = true
		default:
			return false
		}
	}
	return dim || !painted
}

func (s *Snapshot) styleAt(row, offset int) Style {
	if row < len(s.Styles) {
		for _, span := range s.Styles[row] {
			if span.Start <= offset && offset < span.End {
				return span.Style
			}
		}
	}
	return Style{}
}

func matches(pattern *regexp.Regexp, text string) bool {
	return pattern != nil && pattern.MatchString(text)
}
