package screen

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clipperhouse/displaywidth"
)

// ScreenRules tell an agent's state from a snapshot. They first divide the screen
// into regions, so that an answer which quotes a dialog is never taken for one:
// under a quote the input box is still there, while a real dialog takes its place.
//
// Build them in Go or with [ParseRules]. They are safe for concurrent use.
type ScreenRules struct {
	Input  InputLayout  `toml:"input"`
	Dialog DialogLayout `toml:"dialog"`
	// Sidebar matches, in the last row, the left edge of a panel that runs down
	// the right of the screen. The panel is cut from every row.
	Sidebar *regexp.Regexp `toml:"sidebar"`
	// Jobs finds where the agent counts its shell jobs. The numbers in its group named jobs are added up.
	Jobs *Match `toml:"jobs" json:",omitempty"`
	// Queued finds messages that wait for a turn of their own.
	Queued *Match `toml:"queued" json:",omitempty"`
	// Rules are tried in order, and the first that matches decides.
	Rules []Rule `toml:"-"`
}

// A Rule gives a state to the screens that it matches.
type Rule struct {
	Name  string `toml:"-"`
	State State  `toml:"state"`
	Kind  Kind   `toml:"kind"`
	Match
	// Unless, if it is set and matches, stops the rule from matching.
	Unless *Match `toml:"unless"`
	// Choose matches the label of the option that gets past the dialog. The
	// rule matches only if the live menu has such an option.
	Choose *regexp.Regexp `toml:"choose"`
	// Keys get past a dialog that has nothing to choose. A rule whose keys
	// include Enter never matches while a menu shows, as that would choose blindly.
	Keys []string `toml:"keys"`
}

// A Match holds a pattern for each region that it looks at. All must match, and a
// region that is not on screen matches nothing. Groups named message, reset and
// path are copied to the [Verdict]. A message stands in for a dialog's question.
type Match struct {
	// Dialog is the live dialog, which exists only when the input box does not.
	// Its borders are dropped and its rows joined by single spaces, so that
	// wrapping makes no difference. The other regions keep their rows as they are.
	Dialog *regexp.Regexp `toml:"dialog"`
	// Whole is every row. An answer can put anything there, so it should
	// only add to what another region has shown.
	Whole *regexp.Regexp `toml:"whole"`
	// Last is the last entry of the history above the input box.
	Last *regexp.Regexp `toml:"last"`
	// Trim is the rows between that entry and the box: see [InputLayout.Trim].
	Trim *regexp.Regexp `toml:"trim"`
	// Input is the text in the box, hints included.
	Input *regexp.Regexp `toml:"input"`
	// Footer is the rows below the box.
	Footer *regexp.Regexp `toml:"footer"`
	// Bottom is the last row that is not blank, with or without a box.
	Bottom *regexp.Regexp `toml:"bottom"`
	// Title is the terminal's title.
	Title *regexp.Regexp `toml:"title"`
}

// Classify returns the verdict on s. It is a pure function.
func (r *ScreenRules) Classify(s *Snapshot) Verdict {
	page := r.divide(s)
	for i := range r.Rules {
		if v, ok := r.Rules[i].apply(&page); ok {
			v.Jobs = r.countJobs(&page)
			if r.Queued != nil && v.State == Working {
				_, v.Queued = r.Queued.match(&page)
			}
			return v
		}
	}
	if page.menu != nil {
		return Verdict{State: Blocked, Kind: KindMenu, Rule: "menu", Dialog: page.describe()}
	}
	return Verdict{State: Unknown, Input: page.input}
}

func (r *ScreenRules) countJobs(p *page) (total int) {
	if r.Jobs == nil {
		return 0
	}
	groups, _ := r.Jobs.match(p)
	for word := range strings.FieldsSeq(groups["jobs"]) {
		if n, err := strconv.ParseUint(word, 10, 16); err == nil {
			total += int(n)
		}
	}
	return total
}

// A page is a snapshot divided into regions. Exactly one of input and dialogRows is set,
// unless the screen is blank.
type page struct {
	title, bottom string
	rows          []string

	input                   *Input
	last, trim, box, footer string

	dialogRows []string
	dialog     string
	menu       *menu
}

func (r *ScreenRules) divide(s *Snapshot) page {
	end := len(s.Lines)
	for end > 0 && isBlank(s.Lines[end-1]) {
		end--
	}
	p := page{title: s.Title}
	if end == 0 {
		return p
	}
	s = r.withoutSidebar(s, s.Lines[end-1])
	p.bottom, p.rows = s.Lines[end-1], s.Lines[:end]
	if !r.Input.find(s, end, &p) {
		r.Dialog.find(s, end, &p)
	}
	return p
}

func (r *ScreenRules) withoutSidebar(s *Snapshot, bottom string) *Snapshot {
	if r.Sidebar == nil {
		return s
	}
	at := r.Sidebar.FindStringIndex(bottom)
	if at == nil {
		return s
	}
	cut := *s
	cut.Size.Cols, cut.Lines = displaywidth.String(bottom[:at[0]]), make([]string, len(s.Lines))
	for i, line := range s.Lines {
		cut.Lines[i] = strings.TrimRight(displaywidth.TruncateString(line, cut.Size.Cols, ""), " ")
	}
	return &cut
}

func (rule *Rule) apply(p *page) (Verdict, bool) {
	// A title or a stray hint must not make a menu look ready to be typed into.
	if p.menu != nil && rule.State != Blocked && rule.Dialog == nil {
		return Verdict{}, false
	}
	groups, ok := rule.match(p)
	if !ok {
		return Verdict{}, false
	}
	if rule.Unless != nil {
		if _, vetoed := rule.Unless.match(p); vetoed {
			return Verdict{}, false
		}
	}
	v := Verdict{
		State: rule.State, Kind: rule.Kind, Rule: rule.Name, Input: p.input,
		Message: flow(strings.Map(blankBorder, groups["message"])), Reset: flow(groups["reset"]),
	}
	if rule.State != Blocked {
		return v, true
	}
	d := p.describe()
	d.Keys, d.Path = rule.Keys, strings.TrimSpace(groups["path"])
	if v.Message != "" {
		d.Question = v.Message
	}
	v.Dialog = d
	if rule.Choose == nil {
		return v, p.menu == nil || !slices.Contains(rule.Keys, "Enter")
	}
	d.Choice = slices.IndexFunc(d.Options, rule.Choose.MatchString)
	if d.Selected >= 0 && rule.Choose.MatchString(d.Options[d.Selected]) {
		d.Choice = d.Selected
	}
	return v, d.Choice >= 0
}

func (m *Match) match(p *page) (groups map[string]string, ok bool) {
	boxed, whole := p.input != nil, ""
	if m.Whole != nil {
		whole = strings.Join(p.rows, "\n")
	}
	for _, region := range [...]struct {
		pattern *regexp.Regexp
		present bool
		text    string
	}{
		{m.Title, true, p.title},
		{m.Bottom, true, p.bottom},
		{m.Footer, boxed, p.footer},
		{m.Trim, boxed, p.trim},
		{m.Input, boxed, p.box},
		{m.Last, boxed, p.last},
		{m.Dialog, p.dialogRows != nil, p.dialog},
		{m.Whole, true, whole},
	} {
		if region.pattern == nil {
			continue
		}
		if !region.present {
			return nil, false
		}
		found := submatches(region.pattern, region.text)
		if found == nil {
			return nil, false
		}
		for i, name := range region.pattern.SubexpNames() {
			if name != "" && found[i] != "" {
				if groups == nil {
					groups = map[string]string{}
				}
				groups[name] = found[i]
			}
		}
	}
	return groups, true
}

func (p *page) describe() *Dialog {
	d := &Dialog{Selected: -1, Choice: -1}
	rows := p.dialogRows
	if p.menu != nil {
		rows = rows[:p.menu.top]
		d.Options, d.Selected, d.Across = p.menu.labels, p.menu.selected, p.menu.across
	}
	var lines []string
	for _, row := range rows {
		if !isBlank(row) {
			lines = append(lines, strings.TrimSpace(row))
		}
	}
	d.Question = strings.Join(lines, "\n")
	return d
}

func flow(text string) string { return strings.Join(strings.Fields(text), " ") }

func isBlank(row string) bool { return strings.TrimSpace(row) == "" }
