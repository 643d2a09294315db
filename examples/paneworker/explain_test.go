package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/agent"
)

func TestScreenRendersTheRecordings(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir(), "subprocess")
	dir, err := filepath.Abs("../../screen/testdata/streams")
	must(t, err)
	recordings, _ := filepath.Glob(filepath.Join(dir, "*.raw"))
	if len(recordings) == 0 {
		t.Fatal("no recordings in", dir)
	}
	for _, file := range recordings {
		want, err := os.ReadFile(strings.TrimSuffix(file, ".raw") + ".txt")
		must(t, err)
		if got := s.run(t, "screen", "--size", "120x40", file); got != string(want) {
			t.Errorf("%s: got\n%s\nwant\n%s", filepath.Base(file), got, want)
		}
	}
}

func TestExplainGivesEachLabelledScreenItsStateAndKeys(t *testing.T) {
	t.Parallel()
	const dir = "../../backend/agent/testdata/screens"
	labels, err := os.ReadFile(filepath.Join(dir, "labels.tsv"))
	must(t, err)
	states := map[string][]string{"dialog": {"blocked"}, "error": {"failed", "limited"}}
	known, checked, pressed := profiles{}, 0, 0
	for line := range strings.Lines(string(labels)) {
		label := strings.Split(line, "\t")
		if len(label) < 8 || label[0] == "file" {
			continue
		}
		file, state, kind, keys := label[0], label[5], label[6], label[7]
		profile, err := known.load(label[1])
		must(t, err)
		snap, err := readSaved(filepath.Join(dir, file))
		must(t, err)
		e := explain(profile, agent.Launch{Dir: "/tmp/project"}, snap)
		got := cmp.Or(strings.Join(e.Keys, " "), "-")
		if string(e.State) != state && !slices.Contains(states[state], string(e.State)) && kind != "exited" {
			t.Errorf("%s: %s by rule %q, want %s (%s)", file, e.State, e.Rule, state, kind)
		}
		// The default policy leaves most dialogs alone, and must leave these.
		untouchable := state != "dialog" || slices.Contains([]string{"permission", "question", "login", "api-key", "bypass-warning"}, kind)
		if got != "-" && (untouchable || got != keys) {
			t.Errorf("%s: would press %s on a screen labelled %s, %s, %s", file, got, state, kind, keys)
		}
		if checked++; got != "-" {
			pressed++
		}
	}
	if checked < 100 || pressed < 10 {
		t.Errorf("only %d screens were checked, and %d got keys", checked, pressed)
	}
}

func TestExplainAcceptsOnlyAKeyThatIsPassed(t *testing.T) {
	t.Parallel()
	for entry, want := range map[string]string{"ANTHROPIC_API_KEY=k": "Up Enter", "ANTHROPIC_API_KEY": "Up Enter", "ANTHROPIC_API_KEY=": "", "OTHER=k": ""} {
		spec := taskSpec{Agent: "claude", Env: []string{entry}}
		e, err := spec.explain("../../backend/agent/testdata/screens/claude/api-key.txt")
		must(t, err)
		if got := strings.Join(e.Keys, " "); got != want {
			t.Errorf("--env %s gives the keys %q, want %q", entry, got, want)
		}
	}
}
