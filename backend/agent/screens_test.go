package agent_test

import (
	"encoding/csv"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/screen"
)

const capturesDir = "testdata/screens"

// A capture is a row of labels.tsv, which explains the columns.
type capture struct {
	file, agent, state, kind, keys, holds string

	snap  *screen.Snapshot
	rules *screen.ScreenRules
}

func loadCaptures(t testing.TB) []capture {
	t.Helper()
	labels, err := os.ReadFile(filepath.Join(capturesDir, "labels.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	reader := csv.NewReader(strings.NewReader(string(labels)))
	reader.Comma, reader.Comment = '\t', '#'
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	rules := map[string]*screen.ScreenRules{
		"claude": agent.Claude().Rules, "codex": agent.Codex().Rules, "gemini": agent.Gemini().Rules, "opencode": agent.OpenCode().Rules,
	}
	var all []capture
	for _, row := range rows[1:] {
		all = append(all, capture{
			file: row[0], agent: row[1], state: row[5], kind: row[6], keys: row[7], holds: row[8],
			snap: loadSnapshot(t, row[0], row[3]+"x"+row[4]), rules: rules[row[1]],
		})
	}
	return all
}

func loadSnapshot(t testing.TB, file, extent string) *screen.Snapshot {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(capturesDir, file))
	if err != nil {
		t.Fatal(err)
	}
	if filepath.Ext(file) == ".txt" {
		return screen.FromText(string(data))
	}
	size, err := screen.ParseSize(extent)
	if err != nil {
		t.Fatal(err)
	}
	s, err := screen.New(size, screen.Options{})
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(s, strings.ReplaceAll(strings.TrimSuffix(string(data), "\n"), "\n", "\r\n"))
	return s.Snapshot()
}

// summary gives a verdict in the words of the labels: state, kind and keys.
func summary(v screen.Verdict) [3]string {
	got := [3]string{string(v.State), string(v.Kind), ""}
	switch v.State {
	case screen.Blocked:
		got[0], got[2] = "dialog", strings.Join(append(v.Dialog.KeysTo(v.Dialog.Choice), v.Dialog.Keys...), " ")
	case screen.Limited:
		got[0], got[1] = "error", "limited"
	case screen.Failed:
		got[0] = "error"
	default:
		if v.Kind == screen.KindEarly {
			got[1] = "" // it matters only at start-up
		}
	}
	for i := range got {
		if got[i] == "" {
			got[i] = "-"
		}
	}
	return got
}

func TestEveryCaptureGetsItsLabel(t *testing.T) {
	for _, c := range loadCaptures(t) {
		t.Run(c.file, func(t *testing.T) {
			v := c.rules.Classify(c.snap)
			got, want := summary(v), [3]string{c.state, c.kind, c.keys}
			switch {
			case c.kind == "exited":
				// Only the process can tell, but nothing may be typed.
				if got[2] != "-" || v.Input != nil {
					t.Errorf("rule %q gives %v and the input box %v", v.Rule, got, v.Input)
				}
				return
			case c.holds == "colour":
				want[2] = "-"
			}
			if got != want {
				t.Fatalf("rule %q gives %v, want %v", v.Rule, got, want)
			}
			fields := map[string]string{"message": v.Message, "reset": v.Reset, "jobs": fmt.Sprint(v.Jobs)}
			if v.Dialog != nil {
				fields["path"] = v.Dialog.Path
			}
			if v.Input != nil {
				fields["draft"] = strings.Join(strings.Fields(v.Input.Draft), " ")
			}
			name, part, _ := strings.Cut(c.holds, "=")
			if !strings.Contains(fields[name], part) || name == "path" && fields[name] != part {
				t.Errorf("%s is %q, want %q", name, fields[name], part)
			}
			if name != "draft" && fields["draft"] != "" {
				t.Errorf("an empty box holds the draft %q", fields["draft"])
			}
		})
	}
}

func TestEveryCaptureIsLabelled(t *testing.T) {
	captures := loadCaptures(t)
	files, _ := fs.Glob(os.DirFS(capturesDir), "*/*")
	for _, file := range files {
		if !slices.ContainsFunc(captures, func(c capture) bool { return c.file == file }) {
			t.Errorf("%s has no label", file)
		}
	}
}

// Each screen of each agent is quoted whole, and cut off after each of its
// rows, as the end of an answer of a turn that is over and of one that goes on.
func TestAnAnswerThatQuotesAScreenChangesNothing(t *testing.T) {
	captures := loadCaptures(t)
	for _, host := range []struct{ file, after, indent string }{
		{"claude/done.txt", "● The step is finished.", "  "},
		{"claude/working.txt", "● I will write the report now.", "  "},
		{"codex/done.txt", "• The step is finished.", "  "},
		{"codex/shaded-done-60x20.txt", "• Understood.", "  "},
		{"codex/working.txt", "• I will write the report now.", "  "},
		{"gemini/done.txt", "✦ The step is finished.", "  "},
		{"gemini/working.txt", "✦ I will write the report now.", "  "},
		{"opencode/done.txt", "     The step is finished.", "     "},
		{"opencode/working.txt", "     I will write the report now.", "     "},
	} {
		c := captures[slices.IndexFunc(captures, func(c capture) bool { return c.file == host.file })]
		at := slices.Index(c.snap.Lines, host.after) + 1
		if at == 0 {
			t.Fatalf("%s has no row %q", host.file, host.after)
		}
		want := summary(c.rules.Classify(c.snap))
		for _, quoted := range captures {
			// Only a live cursor tells OpenCode's windows from a picture of one.
			if quoted.agent != c.agent || quoted.snap.Size.Cols > 80 && quoted.state != "dialog" || quoted.kind == "menu" {
				continue
			}
			quote := []string{""}
			for _, row := range quoted.snap.Lines {
				if row == "" {
					continue
				}
				quote = append(quote, host.indent+row)
				v := c.rules.Classify(&screen.Snapshot{Size: c.snap.Size, Lines: slices.Concat(c.snap.Lines[:at], quote, c.snap.Lines[at:])})
				if got := summary(v); got != want || v.Input.Draft != "" {
					t.Errorf("%s quoting %s down to %q: rule %q gives %v, want %v", host.file, quoted.file, row, v.Rule, got, want)
					break
				}
			}
		}
	}
}

// On a short screen a dialog loses its top rows, and in a redraw its last ones.
func TestPartOfADialogNeverYieldsOtherKeysOrAFreeInputBox(t *testing.T) {
	for _, c := range loadCaptures(t) {
		if c.state != "dialog" || c.kind == "menu" || strings.HasPrefix(c.holds, "draft") {
			continue
		}
		rows := strings.Split(c.snap.Text(), "\n")
		// Above Gemini's restart is an earlier dialog.
		rows = rows[slices.IndexFunc(rows, func(row string) bool { return strings.Contains(row, "is restarting") })+1:]
		for n := 1; n < len(rows); n++ {
			for _, part := range [][]string{rows[n:], rows[:n]} {
				v := c.rules.Classify(&screen.Snapshot{Size: c.snap.Size, Lines: part})
				got := summary(v)
				if v.Input != nil && v.Input.Draft == "" || got[2] != "-" && got != [3]string{c.state, c.kind, c.keys} {
					t.Errorf("%s: rule %q gives %v on:\n%s", c.file, v.Rule, got, strings.Join(part, "\n"))
				}
			}
		}
	}
}

func TestGeminisKeyStaysOutOfTheQuestion(t *testing.T) {
	v := agent.Gemini().Rules.Classify(loadSnapshot(t, "gemini/api-key.txt", ""))
	if text := fmt.Sprint(v, v.Dialog); v.Kind != screen.KindAPIKey || strings.Contains(text, "dummy-key") {
		t.Errorf("verdict: %s", text)
	}
}

func BenchmarkClassifyCaptures(b *testing.B) {
	captures := loadCaptures(b)
	for i := 0; b.Loop(); i++ {
		c := captures[i%len(captures)]
		c.rules.Classify(c.snap)
	}
}
