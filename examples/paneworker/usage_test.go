package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestBadInputIsRefusedInOnePlainLine(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir(), "subprocess")
	s.write(t, "big", strings.Repeat("x", maxText+1))
	s.write(t, "latin1", "caf\xe9")
	s.write(t, "escape", "one\ntwo \x1b[201~")
	s.write(t, "typo.toml", "command = ['sh']\nstop_keys = []\n")
	s.write(t, "key.toml", "command = ['sh']\ninterrupt = ['Esacpe']\n")
	const demo = "run --agent demo "
	for line, want := range map[string]string{
		"bogus":                                     `unknown command "bogus"`,
		"run --bogus":                               "unknown flag: --bogus",
		"run hi":                                    "no agent",
		"run --agent nobody hi":                     "use demo, claude",
		"run --agent typo.toml hi":                  "stop_keys",
		"run --agent key.toml hi":                   "Esacpe",
		"run --agent none.toml hi":                  "none.toml",
		"run hi -- no-such-agent":                   "no-such-agent",
		demo:                                        "no prompt",
		demo + "two words":                          "in quotes",
		demo + "--prompt-file /dev/null":            "empty",
		demo + "--prompt-file big":                  "limit of 1 MiB",
		demo + "--prompt-file /dev/zero":            "limit of 1 MiB",
		demo + "--prompt-file latin1":               "not UTF-8",
		demo + "--prompt-file escape":               "line 2",
		demo + "--prompt-file latin1 hi":            "not both",
		demo + "--dir nowhere hi":                   "nowhere",
		demo + "--dir big hi":                       "not a directory",
		demo + "--dir= hi":                          "--dir is empty",
		demo + "--id= hi":                           "--id is empty",
		demo + "--size 80 hi":                       "COLSxROWS",
		demo + "--size 1001x10 hi":                  "1000x1000",
		demo + "--permission all hi":                "read-only, ask",
		demo + "--backend screen hi":                "no backend is named",
		demo + "--timeout 5 hi":                     "such as 90s",
		demo + "--blocked-timeout -1s hi":           "such as 90s",
		demo + "--model m hi":                       "no model option",
		demo + "--env UNSET hi":                     "UNSET",
		demo + "--beside hi":                        "inside tmux or herdr",
		"batch":                                     "one file",
		"batch --parallel 0 big":                    "1 or more",
		"batch /dev/null":                           "holds no task",
		"batch /dev/zero":                           "line 1: longer than the limit",
		"answer id":                                 "usage: paneworker answer ID QUESTION OPTION",
		"peek nobody":                               "no such run",
		"gc --older-than soon":                      "such as 90s",
		"screen --size 0x0 big":                     "1x1",
		"screen nowhere":                            "nowhere",
		"explain big":                               `"agent" not set`,
		"explain --agent demo latin1":               "not UTF-8",
		"explain --agent demo /dev/zero":            "limit",
		"explain --agent demo --permission all big": "read-only, ask",
	} {
		t.Run(line, func(t *testing.T) {
			var stderr strings.Builder
			cmd := s.command(strings.Fields(line)...)
			cmd.Stderr = &stderr
			stdout, err := cmd.Output()
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || len(stdout) > 0 {
				t.Errorf("got %v and stdout %q, want exit status 2 and nothing", err, stdout)
			}
			said := stderr.String()
			if !strings.Contains(said, want) || strings.Count(said, "\n") != 1 || strings.Count(said, "invalid input") > 1 {
				t.Errorf("stderr is %q, want one line with %q", said, want)
			}
		})
	}
	if left, _ := filepath.Glob(filepath.Join(s.work, ".state", "runs", "*")); len(left) > 0 {
		t.Errorf("refused tasks left %q", left)
	}
}

func TestABadFlagBeforeJSONStillGivesAResult(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir(), "subprocess")
	if out, _ := s.command("run", "--bogus", "--json").Output(); !strings.Contains(string(out), `"code":"invalid"`) {
		t.Errorf("stdout is %q", out)
	}
	if out, _ := s.command("run", "--bogus", "--", "agent", "--json").Output(); len(out) > 0 {
		t.Errorf("the agent's --json was taken for ours: %q", out)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range (&cli{}).root().Commands() {
		if !strings.Contains(cmd.Example, "paneworker "+cmd.Name()) {
			t.Errorf("%s has the example %q", cmd.Name(), cmd.Example)
		}
	}
}

func TestAShellLineGivesBackItsWords(t *testing.T) {
	t.Parallel()
	piece := rapid.SampledFrom([]string{"a", " ", "'", `"`, `\`, "$x", "`", "*", "~", "=", "#", "!", "\n", "\t", "\r", "\x1b", "\u202e", "\u009b", "\xff", "日"})
	word := rapid.Map(rapid.SliceOfN(piece, 0, 6), func(pieces []string) string { return strings.Join(pieces, "") })
	var words []string
	for seed := range 300 {
		words = append(words, word.Example(seed))
	}
	line := shellLine(append([]string{"printf", `%s\000`}, words...)...)
	if inert(line) != line || !utf8.ValidString(line) {
		t.Errorf("the line is not safe to print: %q", line)
	}
	out, err := exec.Command("sh", "-c", line).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("sh gave %q, %v; want %q", out, err, want)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "90s": 90 * time.Second, "1h30m": 90 * time.Minute, "7d": 7 * day, "999999999d": 106751 * day} {
		var d duration
		if err := d.Set(text); err != nil || time.Duration(d) != want {
			t.Errorf("%s: got %v, %v; want %v", text, time.Duration(d), err, want)
		}
	}
}
