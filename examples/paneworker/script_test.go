package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/proctree/treetest"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/commands", "subprocess")
}

func TestCommandsOnEachBackend(t *testing.T) {
	t.Parallel()
	for _, host := range []string{"subprocess", "faketmux", "tmux", "herdr"} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			runScripts(t, "testdata/backends", host)
		})
	}
}

func TestCommandsInRealTmux(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/tmux", "tmux")
}

// A stage is what one script has to hand.
type stage struct {
	*site
	t       testing.TB
	started map[string]*exec.Cmd
}

func stageOf(ts *testscript.TestScript) *stage { return ts.Value("stage").(*stage) }

// runScripts runs a directory of scripts, with vars added to their environment. In them
// [mux] holds where panes outlive paneworker, and these commands are added:
//
//	exits N COMMAND...    run a command that must exit with N
//	start NAME COMMAND... start one, with a stdin that stays open, and its output in NAME.out and NAME.err
//	signal NAME SIG       signal it
//	ends NAME N           wait for it to exit with N, or -1 for a signal
//	await FILE RE [VAR]   wait for a file to match, and put the first group in a variable
//	until RE COMMAND...   repeat a command until its stdout matches
//	agents N              wait until just N scripted agents are alive
//	inert FILE...         check that files hold no control characters
//	events FILE           check that a file holds JSON events, and ends with a result
//	covers FILE OLD       check that a file's lines of JSON have all the fields of those in another
func runScripts(t *testing.T, dir, host string, vars ...string) {
	testscript.Run(t, testscript.Params{
		Dir: dir, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			t := env.T().(testing.TB)
			s := &stage{newSite(t, env.WorkDir, host), t, map[string]*exec.Cmd{}}
			s.env = append(s.env, vars...)
			env.Vars, env.Values["stage"] = append(env.Vars, s.env...), s
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "mux" {
				return false, errors.New("no such condition")
			}
			return host != "subprocess", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": cmdExits, "start": cmdStart, "signal": cmdSignal, "ends": cmdEnds,
			"await": cmdAwait, "until": cmdUntil, "agents": cmdAgents, "inert": cmdInert, "events": cmdEvents,
			"covers": cmdCovers,
		},
	})
}

func checkExit(ts *testscript.TestScript, err error, want string) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != want {
		ts.Fatalf("exit status %d, want %s", got, want)
	}
}

func cmdExits(ts *testscript.TestScript, _ bool, args []string) {
	checkExit(ts, ts.Exec(args[1], args[2:]...), args[0])
}

func cmdStart(ts *testscript.TestScript, _ bool, args []string) {
	s, cmd := stageOf(ts), exec.Command(args[1], args[2:]...)
	stdout, err := os.Create(ts.MkAbs(args[0] + ".out"))
	ts.Check(err)
	defer stdout.Close()
	stderr, err := os.Create(ts.MkAbs(args[0] + ".err"))
	ts.Check(err)
	defer stderr.Close()
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.work, s.env, stdout, stderr
	_, err = cmd.StdinPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	s.started[args[0]] = cmd
	ts.Defer(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

func cmdSignal(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(stageOf(ts).started[args[0]].Process.Signal(unix.SignalNum("SIG" + args[1])))
}

func cmdEnds(ts *testscript.TestScript, _ bool, args []string) {
	cmd := stageOf(ts).started[args[0]]
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	err := cmd.Wait()
	ts.Logf("[stdout]\n%s[stderr]\n%s", ts.ReadFile(args[0]+".out"), ts.ReadFile(args[0]+".err"))
	checkExit(ts, err, args[1])
}

// eventually returns the groups of the first match in what read gives.
func eventually(ts *testscript.TestScript, pattern string, read func() string) []string {
	re := regexp.MustCompile("(?m)" + pattern)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		text := read()
		if match := re.FindStringSubmatch(text); match != nil {
			return match
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %#q in:\n%s", pattern, text)
		}
	}
}

func cmdAwait(ts *testscript.TestScript, _ bool, args []string) {
	match := eventually(ts, args[1], func() string {
		data, _ := os.ReadFile(ts.MkAbs(args[0]))
		return string(data)
	})
	if len(args) > 2 {
		ts.Setenv(args[2], match[1])
	}
}

func cmdUntil(ts *testscript.TestScript, _ bool, args []string) {
	eventually(ts, args[0], func() string {
		_ = ts.Exec(args[1], args[2:]...)
		return ts.ReadFile("stdout")
	})
}

func cmdAgents(ts *testscript.TestScript, _ bool, args []string) {
	s := stageOf(ts)
	eventually(ts, "^"+args[0]+"$", func() string { return strconv.Itoa(alive(s.journal(s.t))) })
}

// alive counts the agents that have started and not ended.
func alive(journal backendtest.Entries) (n int) {
	for _, entry := range journal.Of(backendtest.Started) {
		if p, err := proctree.Identify(entry.PID); err == nil {
			n += len(treetest.Running(p))
		}
	}
	return n
}

func cmdInert(ts *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		for _, r := range ts.ReadFile(file) {
			if r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
				ts.Fatalf("%s holds %U", file, r)
			}
		}
	}
}

func cmdEvents(ts *testscript.TestScript, _ bool, args []string) {
	var last struct {
		Type, Outcome string
		Time          time.Time
		ID            *string
		Report, Error json.RawMessage
	}
	none := last
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		last = none
		ts.Check(json.Unmarshal([]byte(line), &last))
		if last.Type == "" || last.Time.IsZero() {
			ts.Fatalf("no type or time in %s", line)
		}
	}
	sealed := last.Outcome == "sealed" && bytes.Contains(last.Report, []byte(`"digest"`)) && last.Error == nil
	failed := last.Outcome != "" && bytes.Contains(last.Error, []byte(`"retryable"`))
	if last.Type != "result" || last.ID == nil || !sealed && !failed {
		ts.Fatalf("the last event is no whole result: %+v", last)
	}
}
