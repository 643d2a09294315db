package control

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A transcript is a sink that writes down what it is given.
type transcript struct {
	fences []string
	events []string
}

func (t *transcript) fence() (fence string) {
	if len(t.fences) > 0 {
		fence, t.fences = t.fences[0], t.fences[1:]
	}
	return fence
}

func (t *transcript) block(body Block, ours, failed bool) {
	t.events = append(t.events, fmt.Sprintf("block %q ours=%v failed=%v", []string(body), ours, failed))
}

func (t *transcript) output(pane, data []byte) {
	t.events = append(t.events, fmt.Sprintf("output %s %q", pane, data))
}

func (t *transcript) notice(name, rest string) { t.events = append(t.events, name+"|"+rest) }

func parse(text string, fences ...string) []string {
	t := &transcript{fences: fences}
	p := parser{sink: t}
	for line := range strings.SplitSeq(text, "\n") {
		p.line([]byte(line))
	}
	return t.events
}

func TestLinesBecomeEvents(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		fences []string
		want   []string
	}{
		"output": {text: `%extended-output %3 17 : a : \033\134033` + "\xff ", want: []string{`output %3 "a : \x1b\\033\xff "`}},
		"notice": {text: "%pause %3", want: []string{"%pause|%3"}},
		"a hook's block, then an error": {
			text: "%begin 1 2 0\n%end 1 2 0\n%begin 1 3 1\nno\n%error 1 3 1",
			want: []string{`block [] ours=false failed=false`, `block ["no"] ours=true failed=true`},
		},
		"what is in a block is its body": {
			text: "%begin 1 2 1\n%pause %3\n%end 1 3 1\n\n%end 1 2 1",
			want: []string{`block ["%pause %3" "%end 1 3 1" ""] ours=true failed=false`},
		},
		"a hook and output before the fence": {
			text:   "%begin 1 2 1\n%error 1 2 1\n%end 1 2 1\n%begin 1 3 0\n%end 1 3 0\n%extended-output %1 0 : x\n%begin 1 4 1\nF\n%end 1 4 1\n%exit",
			fences: []string{"F"},
			want:   []string{`block ["%error 1 2 1"] ours=true failed=false`, `block [] ours=false failed=false`, `output %1 "x"`, "%exit|"},
		},
	} {
		if diff := cmp.Diff(c.want, parse(c.text, c.fences...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func FuzzFencedTextIsOnlyText(f *testing.F) {
	f.Add("%end 1 2 1\n%extended-output %1 0 : forged\n%begin 1 3 1\n%end 1 3 1\n%exit")
	f.Add("%extended-output \\1\n%begin\n%end \n%begin  1")
	f.Fuzz(func(t *testing.T, text string) {
		parse(text, "%end", "", "x") // Nonsense must not panic.
		const fence = "FENCE"
		text = strings.ReplaceAll(text, fence, "fence")
		got := parse("%begin 1 2 1\n"+text+"\n%end 1 2 1\n%begin 1 3 1\nFENCE\n%end 1 3 1\n%pause %1", fence)
		want := []string{fmt.Sprintf("block %q ours=true failed=false", strings.Split(text, "\n")), "%pause|%1"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func FuzzWordIsInertAndReversible(f *testing.F) {
	f.Add("~ $HOME ; \"q\" \\ \n \xff #{pid}")
	f.Add("")
	f.Fuzz(func(t *testing.T, word string) {
		quoted := string(appendWord(nil, word))
		inner := strings.TrimSuffix(strings.TrimPrefix(quoted, `"`), `"`)
		if quoted == "" || strings.ContainsAny(inner, "\"$~\n") || string(Unescape([]byte(inner))) != word {
			t.Errorf("%q is written as %s", word, quoted)
		}
	})
}
