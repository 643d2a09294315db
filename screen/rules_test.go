package screen_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/panekit/panekit/screen"
)

const rulesFile = `
[screen.input]
top = '^─{10,}'
prompt = '^❯( |$)'
bottom = '^─{10,}'
trim = '^ {20,}\S'
hint = '^Type here$'

[screen.dialog]
top = '^─{10,}'
buttons = '^ *(Allow  .*Reject)'
unmarked = 'enter submit'

[screen.rule.busy]
state = "working"
footer = 'esc to interrupt'

[screen.rule.limit]
state = "limited"
last = '(?s)^■ (?P<message>Limit.*resets\s+(?P<reset>.*))'

[screen.rule.idle]
state = "ready"
input = ''
unless = { title = '^⠋' }

[screen.rule.trust]
state = "blocked"
kind = "trust"
dialog = '^Trust (?P<path>\S+) and all it holds\?'
choose = '^Yes, I trust'

[screen.rule.notice]
state = "blocked"
kind = "notice"
dialog = 'Press Enter to go on'
keys = ["Enter"]
`

const rule = "────────────────────\n"

func parseRules(t testing.TB, text string, base *screen.ScreenRules) *screen.ScreenRules {
	t.Helper()
	rules, err := screen.ParseRules("test.toml", []byte(text), base)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func draw(t testing.TB, cols int, text string) *screen.Snapshot {
	t.Helper()
	s, err := screen.New(screen.Size{Cols: cols, Rows: 60}, screen.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := s.Write([]byte(strings.ReplaceAll(text, "\n", "\r\n"))); err != nil {
		t.Fatal(err)
	}
	return s.Snapshot()
}

func TestRulesGiveTheVerdict(t *testing.T) {
	const trust = rule + " Trust /w and\n all it holds?\n\n ❯ No, exit\n   Yes, I trust it\n\n enter to confirm\n"
	box := func(text, footer string) string { return rule + "❯ " + text + "\n" + rule + footer }
	ready := func(draft string, rows int) screen.Verdict {
		return screen.Verdict{State: screen.Ready, Rule: "idle", Input: &screen.Input{Draft: draft, Rows: rows}}
	}
	menu := func(question string, selected int, options ...string) screen.Verdict {
		return screen.Verdict{State: screen.Blocked, Kind: screen.KindMenu, Rule: "menu",
			Dialog: &screen.Dialog{Question: question, Options: options, Selected: selected, Choice: -1}}
	}
	buttons := menu("Sure?", 1, "Allow", "Always", "Reject")
	buttons.Dialog.Across = true
	for _, test := range []struct {
		name, screen string
		want         screen.Verdict
	}{
		{"blank", "", screen.Verdict{State: screen.Unknown}},
		{"empty box", box("", "  ? for help"), ready("", 1)},
		{"draft", box("one\n  two", ""), ready("one\n  two", 2)},
		{"dim hint", box("\x1b[2mTry this\x1b[m", ""), ready("", 1)},
		{"dim hint under a painted cursor", box("\x1b[7mT\x1b[0;2mry this\x1b[m", ""), ready("", 1)},
		{"one typed letter under a painted cursor", box("\x1b[7mT\x1b[m", ""), ready("T", 1)},
		{"known hint", box("Type here", ""), ready("", 1)},
		{"a menu in the draft", box("1. Yes\n  2. No", ""), ready("1. Yes\n  2. No", 2)},
		{"working mark quoted above the box", "● esc to interrupt\n" + box("", ""), ready("", 1)},
		{"dialog quoted above the box", trust + box("", ""), ready("", 1)},
		{"working", box("", " esc to interrupt"), screen.Verdict{State: screen.Working, Rule: "busy", Input: &screen.Input{Rows: 1}}},
		{"vetoed by the title", "\x1b]0;⠋ x\a" + box("", ""), screen.Verdict{State: screen.Unknown, Input: &screen.Input{Rows: 1}}},
		{"limit as the last entry", "■ Limit hit, resets\n  7:30pm\n\n                         status\n" + box("", ""),
			screen.Verdict{State: screen.Limited, Rule: "limit", Message: "Limit hit, resets 7:30pm", Reset: "7:30pm", Input: &screen.Input{Rows: 1}}},
		{"old limit", "■ Limit hit, resets 7:30pm\n● Done\n" + box("", ""), ready("", 1)},
		{"wrapped dialog below an old box", box("", "") + "a\nb\nc\nd\n" + trust, screen.Verdict{State: screen.Blocked, Kind: screen.KindTrust, Rule: "trust",
			Dialog: &screen.Dialog{Question: "Trust /w and\nall it holds?", Options: []string{"No, exit", "Yes, I trust it"}, Choice: 1, Path: "/w"}}},
		{"answered dialog above the live one", trust + rule + "Run it?\n❯ 1. Yes\n  2. No\n", menu("Run it?", 0, "Yes", "No")},
		{"wanted option missing", rule + "Trust /w and all it holds?\n❯ 1. Yes, all\n  2. No\n", menu("Trust /w and all it holds?", 0, "Yes, all", "No")},
		{"Enter is never pressed on a menu", "Press Enter to go on\n> 1. Update\n  2. Skip\n", menu("Press Enter to go on", 0, "Update", "Skip")},
		{"notice with a list", "1. a\n2. b\nPress Enter to go on", screen.Verdict{State: screen.Blocked, Kind: screen.KindNotice, Rule: "notice",
			Dialog: &screen.Dialog{Question: "1. a\n2. b\nPress Enter to go on", Selected: -1, Choice: -1, Keys: []string{"Enter"}}}},
		{"descriptions and borders", "│ Which? │\n│   1. A │\n│      a │\n│        │\n│ ● 2. B │\n│      b │\n", menu("Which?", 1, "A", "B")},
		{"wrapped label", "Go?\n❯ 1. Yes, and do not ask again for any\n     command\n  2. No\n", menu("Go?", 0, "Yes, and do not ask again for any command", "No")},
		{"a two-line message is no menu", "❯ one\n  two\n", screen.Verdict{State: screen.Unknown}},
		{"a shell prompt is no menu", "> ./run.sh\n", screen.Verdict{State: screen.Unknown}},
		{"buttons by colour", "Sure?\n Allow  \x1b[43mAlways\x1b[m  Reject\n", buttons},
		{"list by colour", "Pick\n1. A\n2. B\n3. \x1b[35mC\x1b[m\nenter submit\n", menu("Pick", 2, "A", "B", "C")},
		{"list by colour, as text", "Pick\n1. A\n2. B\nenter submit\n", menu("Pick", -1, "A", "B")},
	} {
		t.Run(test.name, func(t *testing.T) {
			got := parseRules(t, rulesFile, nil).Classify(draw(t, 40, test.screen))
			if diff := cmp.Diff(test.want, got, cmpopts.IgnoreFields(screen.Input{}, "History")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestKeysLeadToTheOption(t *testing.T) {
	options := []string{"a", "b", "c"}
	for _, test := range []struct {
		dialog screen.Dialog
		option int
		want   []string
	}{
		{screen.Dialog{Options: options}, 2, []string{"Down", "Down", "Enter"}},
		{screen.Dialog{Options: options, Selected: 1, Across: true}, 0, []string{"Left", "Enter"}},
		{screen.Dialog{Options: options, Selected: -1}, 0, nil},
		{screen.Dialog{Options: options}, -1, nil},
	} {
		if diff := cmp.Diff(test.want, test.dialog.KeysTo(test.option)); diff != "" {
			t.Errorf("%+v to %d: %s", test.dialog, test.option, diff)
		}
	}
}

func TestAFileExtendsRulesWithoutChangingThem(t *testing.T) {
	base := parseRules(t, rulesFile, nil)
	got := parseRules(t, "screen.input.prompt = '^> '\n[screen.rule]\nidle = { state = 'Ready', footer = 'x' }\nmine = { state = 'failed', title = 'y' }\n", base)
	var names []string
	for _, r := range got.Rules {
		names = append(names, r.Name)
	}
	if diff := cmp.Diff([]string{"mine", "busy", "limit", "idle", "trust", "notice"}, names); diff != "" {
		t.Error(diff)
	}
	if idle := got.Rules[3]; idle.Input != nil || idle.State != screen.Ready || got.Input.Prompt.String() != "^> " || got.Input.Top == nil {
		t.Errorf("extended to %+v", got)
	}
	if base.Input.Prompt.String() != "^❯( |$)" || base.Rules[2].Input == nil {
		t.Errorf("base became %+v", base)
	}
}

func TestRulesSavedOnWindowsAreTheSame(t *testing.T) {
	text := rulesFile + "[screen.rule.two]\nstate = 'failed'\nlast = '''a\nb'''\n"
	got := parseRules(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"), nil)
	byText := cmp.Comparer(func(a, b *regexp.Regexp) bool { return a == b || a != nil && b != nil && a.String() == b.String() })
	if diff := cmp.Diff(parseRules(t, text, nil), got, byText); diff != "" {
		t.Error(diff)
	}
}

func TestBadRulesNameTheFileAndThePlace(t *testing.T) {
	const good = "\n[screen.rule.good]\nstate = 'ready'\ntitle = 'x'\n"
	for text, want := range map[string]string{
		"[screen.rule.a]\nstate = 'ready'\ntitle = '('":             "line 3",
		"[screen.rule.a]\nstate = 'ready'\ntitel = 'x'":             "screen.rule.a.titel",
		"[screen.rule.a]\nstate = 'redy'\ntitle = 'x'":              `screen.rule.a: state is "redy"`,
		"[screen.rule.a]\nstate = 'ready'":                          "no pattern",
		"[screen.rule.a]\nstate = 'ready'\ntitle='x'\nchoose = 'y'": "choose and keys need",
		"[screen.input]\nfooter_rows = 'many'":                      "line 2",
		"#" + strings.Repeat("x", 1<<20):                            "limit",
	} {
		_, err := screen.ParseRules("mine.toml", []byte(text+good), nil)
		if !errors.Is(err, screen.ErrRules) || !strings.Contains(err.Error(), "mine.toml") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzClassify(f *testing.F) {
	rules := parseRules(f, rulesFile, nil)
	f.Add(rule + "❯ \x1b[2mx\n" + rule)
	f.Add("Go?\n❯ 1. Yes\n  2. No\nenter submit")
	f.Add(" Allow  \x1b[7mReject\n")
	f.Fuzz(func(t *testing.T, text string) {
		v := rules.Classify(draw(t, 20, text))
		if (v.State == screen.Blocked) != (v.Dialog != nil) || v.Dialog != nil && (v.Input != nil || max(v.Dialog.Selected, v.Dialog.Choice) >= len(v.Dialog.Options)) {
			t.Errorf("inconsistent: %+v %+v", v, v.Dialog)
		}
	})
}

func ExampleScreenRules() {
	rules := screen.ScreenRules{Rules: []screen.Rule{{
		Name: "update", State: screen.Blocked, Kind: screen.KindUpdate,
		Match:  screen.Match{Dialog: regexp.MustCompile(`^Update available`)},
		Choose: regexp.MustCompile(`^Skip`),
	}}}
	v := rules.Classify(screen.FromText("Update available\n› 1. Update now\n  2. Skip\n"))
	fmt.Println(v.State, v.Rule, v.Dialog.KeysTo(v.Dialog.Choice))
	// Output: blocked update [Down Enter]
}

func TestAPatternMatchesALongRegionAsItDoesAShortOne(t *testing.T) {
	for _, pattern := range []string{`a+ esc$`, `(?i)ESC`, `x$|(close|quit) now`, `(never)?esc`, `(no){0,2}e.c`, `\d`, `never|`} {
		for _, end := range []string{"aa esc", "x", "quit now", "e-c", "7", "other"} {
			title, text := regexp.MustCompile(pattern), strings.Repeat("-", 2000)+end
			rules := screen.ScreenRules{Rules: []screen.Rule{{State: screen.Ready, Match: screen.Match{Title: title}}}}
			if got := rules.Classify(&screen.Snapshot{Title: text}).State == screen.Ready; got != title.MatchString(text) {
				t.Errorf("%q on %q: matched is %v", pattern, end, got)
			}
		}
	}
}

func TestARuleOutsideTheScreenTableIsRefused(t *testing.T) {
	_, err := screen.ParseRules("mine.toml", []byte("[rule.busy]\nstate = 'working'\nfooter = 'esc'\n"), nil)
	if !errors.Is(err, screen.ErrRules) || !strings.Contains(err.Error(), "screen.rule.busy") {
		t.Errorf("got %v", err)
	}
}
