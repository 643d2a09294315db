package screen

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A DialogLayout finds the live dialog, which runs from its top to the last row, and its menu.
type DialogLayout struct {
	// Top matches the row at which a dialog starts; the lowest such row counts.
	// If there is none the dialog is the whole screen.
	Top *regexp.Regexp `toml:"top"`
	// Markers holds the characters that can mark the selected option. Empty means "❯›>▸●".
	Markers string `toml:"markers"`
	// Buttons matches a row of options side by side. Its first group holds
	// them, two or more spaces apart. Their selection shows by style alone.
	Buttons *regexp.Regexp `toml:"buttons"`
	// Unmarked matches the last row of a numbered menu whose selection shows by style alone.
	Unmarked *regexp.Regexp `toml:"unmarked"`
}

// maxBelowMenu is how many rows of text may follow a live menu. It allows for a preview.
const maxBelowMenu = 8

var (
	numbering = regexp.MustCompile(`^(\d{1,3})[.)] +`)
	button    = regexp.MustCompile(`\S+( \S+)*`)
	keyHint   = regexp.MustCompile(`(?i)\b(enter|return|esc|escape)\b.*\b(confirm|cancel|select|continue|submit|choose)|↑|arrow keys`)
)

type menu struct {
	top      int // the dialog row of the first option
	labels   []string
	selected int
	across   bool
}

// A menuRow is a row of a dialog, read as if it might be an option.
type menuRow struct {
	marked bool
	column int // where the number, or else the label, starts
	number int // 0 if there is none
	label  string
	width  int
}

func (l *DialogLayout) find(s *Snapshot, end int, p *page) {
	top := end - 1
	if top > 1 && isBlank(s.Lines[top-1]) && keyHint.MatchString(s.Lines[top]) {
		// A hint about keys is no dialog by itself, even where a blank row starts one.
		top -= 2
	}
	for top > 0 && !matches(l.Top, s.Lines[top]) {
		top--
	}
	for _, line := range s.Lines[top:end] {
		p.dialogRows = append(p.dialogRows, strings.TrimRight(strings.Map(blankBorder, line), " "))
	}
	p.dialog = flow(strings.Join(p.dialogRows, " "))
	styleOf := func(row int, label string) Style {
		return s.styleAt(top+row, strings.Index(s.Lines[top+row], label))
	}
	if p.menu = l.buttons(p.dialogRows, styleOf); p.menu == nil {
		p.menu = l.list(p.dialogRows, s.Size.Cols, styleOf)
	}
}

func blankBorder(r rune) rune {
	if r >= '─' && r <= '╿' || r == '\u00a0' {
		return ' '
	}
	return r
}

func (l *DialogLayout) buttons(rows []string, styleOf func(int, string) Style) *menu {
	if l.Buttons == nil {
		return nil
	}
	for row := len(rows) - 1; row >= max(0, len(rows)-maxBelowMenu); row-- {
		if found := l.Buttons.FindStringSubmatch(rows[row]); len(found) > 1 {
			m := &menu{top: row, labels: button.FindAllString(found[1], -1), across: true}
			var styles []Style
			for _, label := range m.labels {
				styles = append(styles, styleOf(row, label))
			}
			m.selected = oddOneOut(styles)
			return m
		}
	}
	return nil
}

// list reads the lowest menu with an option on each row.
func (l *DialogLayout) list(lines []string, cols int, styleOf func(int, string) Style) *menu {
	rows := make([]menuRow, len(lines))
	anchor, unmarked := -1, false
	for i := len(lines) - 1; i >= 0; i-- {
		rows[i] = l.parse(lines[i])
		unmarked = unmarked || anchor < 0 && matches(l.Unmarked, lines[i])
		if anchor < 0 && (rows[i].marked || unmarked && rows[i].number > 0) {
			anchor = i
		}
	}
	if anchor < 0 || rows[anchor].label == "" {
		return nil
	}
	hangWrapped(rows, cols)
	m := &menu{top: firstOption(rows, anchor), selected: -1}
	var styles []Style
	past, like := m.top, rows[anchor]
	for ; past < len(rows); past++ {
		row := rows[past]
		numbered := like.number > 0 && row.number == rows[m.top].number+len(m.labels)
		if !numbered && !row.within(like) {
			break
		}
		switch wraps := past > m.top && !row.marked && rows[past-1].wrapsInto(row, cols); {
		case numbered, like.number == 0 && row.column == like.column && !wraps:
			if row.marked {
				m.selected = len(m.labels)
			}
			m.labels, styles = append(m.labels, row.label), append(styles, styleOf(past, row.label))
		case wraps:
			m.labels[len(m.labels)-1] += " " + strings.TrimSpace(lines[past])
		}
	}
	if unmarked {
		m.selected = oddOneOut(styles)
	}
	// A marker and an indented row are also how a two-line message looks: without
	// numbers, only a hint about keys makes them a menu.
	below := slices.DeleteFunc(slices.Clone(lines[past:]), isBlank)
	if len(m.labels) < 2 || len(below) > maxBelowMenu || like.number == 0 && !keyHint.MatchString(strings.Join(below, " ")) {
		return nil
	}
	return m
}

func (l *DialogLayout) parse(line string) menuRow {
	row := menuRow{width: utf8.RuneCountInString(line)}
	rest := strings.TrimLeft(line, " ")
	if r, size := utf8.DecodeRuneInString(rest); size > 0 && strings.ContainsRune(cmp.Or(l.Markers, "❯›>▸●"), r) {
		if row.marked = len(rest) == size || rest[size] == ' '; row.marked {
			rest = rest[size:]
		}
	}
	row.label = strings.TrimLeft(rest, " ✔")
	row.column = row.width - utf8.RuneCountInString(row.label)
	if found := numbering.FindStringSubmatch(row.label); found != nil {
		row.number, _ = strconv.Atoi(found[1])
		row.label = row.label[len(found[0]):]
	}
	return row
}

// hangWrapped indents the rows that a numbered option spills onto before the next,
// since a narrow terminal wraps them to the margin.
func hangWrapped(rows []menuRow, cols int) {
	option := -1
	for i, row := range rows {
		switch {
		case row.number > 0:
			if option >= 0 && row.number == rows[option].number+1 {
				for spilt := option + 1; spilt < i; spilt++ {
					rows[spilt].column = max(rows[spilt].column, rows[option].column+1)
				}
			}
			option = i
		case option >= 0 && (row.marked || !rows[i-1].wrapsInto(row, cols)):
			option = -1
		}
	}
}

// firstOption walks up from the option at anchor to the first of its menu.
func firstOption(rows []menuRow, anchor int) int {
	first, like := anchor, rows[anchor]
	for i := anchor - 1; i >= 0 && rows[first].number != 1 && !rows[i].marked; i-- {
		switch row := rows[i]; {
		case like.number > 0 && row.number == rows[first].number-1,
			like.number == 0 && row.label != "" && row.column == like.column:
			first = i
		case !row.within(like):
			return first
		}
	}
	return first
}

// within says whether r can be inside the menu that has the option like.
func (r menuRow) within(like menuRow) bool {
	if like.number > 0 {
		return r.label == "" || r.column > like.column
	}
	return r.label != "" && r.column >= like.column
}

// wrapsInto says whether next's first word could not have fitted on r, allowing for a margin.
func (r menuRow) wrapsInto(next menuRow, cols int) bool {
	const margin = 4
	word, _, _ := strings.Cut(next.label, " ")
	return word != "" && r.width+1+utf8.RuneCountInString(word) > cols-margin
}

// oddOneOut returns the index of the one style that differs from all the others, or -1.
func oddOneOut(styles []Style) int {
	counts := map[Style]int{}
	for _, style := range styles {
		counts[style]++
	}
	if len(counts) != 2 {
		return -1
	}
	if len(styles) == 2 {
		// Neither is the odd one, unless just one is plain.
		if plain := slices.Index(styles, Style{}); plain >= 0 {
			return 1 - plain
		}
		return -1
	}
	return slices.IndexFunc(styles, func(s Style) bool { return counts[s] == 1 })
}
