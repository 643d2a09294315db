package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/status"
)

func TestClaudesHooksTellSubagentsFromJobsAndFromItsOwnTurn(t *testing.T) {
	var settings struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	if err := json.Unmarshal([]byte(agent.Claude().Hooks.Settings), &settings); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		event, payload string
		want           status.State
	}{
		{"Stop", `{"background_tasks":[]}`, status.Idle},
		{"Stop", `{"background_tasks":[{"id":"b1","type":"shell","status":"running"}]}`, status.Idle},
		{"Stop", `{"background_tasks":[{"id":"a1","type":"subagent","status":"running"}]}`, status.Waiting},
		{"Stop", `{"last_assistant_message":"\"type\":\"subagent\",\"status\":\"running\""}`, status.Idle},
		{"StopFailure", `{"error":"unknown"}`, status.Failed},
		{"StopFailure", `{"agent_id":"a1","error":"unknown"}`, status.None},
	} {
		bridge, err := status.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		hook := exec.CommandContext(t.Context(), "sh", "-c", settings.Hooks[test.event][0].Hooks[0].Command)
		hook.Env = append(os.Environ(), "PANEKIT_STATUS="+bridge.Env(false)["PANEKIT_STATUS"])
		hook.Stdin = strings.NewReader(test.payload)
		if err := hook.Run(); err != nil || bridge.Current().State != test.want {
			t.Errorf("%s with %s said %q, %v, want %q", test.event, test.payload, bridge.Current().State, err, test.want)
		}
		_ = bridge.Close()
	}
}

func TestCodexsStopHookHoldsTheTurnOnlyForItsOwnRunningSubagents(t *testing.T) {
	const complete = `{"type":"event_msg","payload":{"type":"task_complete"}}` + "\n"
	started := func(parent, turn string) string {
		return fmt.Sprintf(`{"payload":{%s}}`+"\n"+`{"payload":{"type":"task_started","root_turn_id":%q}}`+"\n", parent, turn)
	}
	const ours, theirs = `"session_id":"s1","parent_thread_id":"s1"`, `"session_id":"s2","parent_thread_id":"s2"`
	for name, test := range map[string]struct {
		transcript string
		age        time.Duration
		holds      bool
	}{
		"its own turn":                 {started(`"session_id":"s1"`, "t1"), 0, false},
		"a silent subagent":            {started(ours, "t1"), time.Hour, true},
		"a subagent that has ended":    {started(ours, "t1") + complete, 0, false},
		"another session's subagent":   {started(theirs, "t2"), 0, false},
		"one that outlived its turn":   {started(ours, "t0"), 0, true},
		"one that died with its Codex": {started(ours, "t0"), time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := filepath.Join(t.TempDir(), "a user's home")
			path, then := filepath.Join(home, "sessions/2027/01/04/rollout.jsonl"), time.Now().Add(-test.age)
			for _, err := range []error{os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(test.transcript), 0o600), os.Chtimes(path, then, then)} {
				if err != nil {
					t.Fatal(err)
				}
			}
			// The hook's first pause ends the subagent, and so proves that it waited.
			script := `sleep() { printf %s "$COMPLETE" >>"$TRANSCRIPT"; }` + "\n" + agent.Codex().Always.Env["PANEKIT_AWAIT_SUBAGENTS"]
			ctx, cancel := context.WithTimeout(t.Context(), realPatience)
			defer cancel()
			hook := exec.CommandContext(ctx, "sh", "-c", script)
			hook.Env = append(os.Environ(), "CODEX_HOME="+home, "COMPLETE="+complete, "TRANSCRIPT="+path)
			hook.Stdin = strings.NewReader(`{"session_id":"s1","turn_id":"t1","last_assistant_message":"\"turn_id\":\"t2\""}`)
			said, _ := hook.CombinedOutput()
			after, _ := os.ReadFile(path)
			want := map[bool]int{true: 2, false: 0}[test.holds]
			if waited := string(after) != test.transcript; waited != test.holds || hook.ProcessState.ExitCode() != want {
				t.Errorf("it waited: %t, and gave %v and %q, want %t and status %d", waited, hook.ProcessState, said, test.holds, want)
			}
		})
	}
}

// Codex takes only the last hooks.state, and skips a hook that is not in it.
func TestEveryLevelOfCodexKeepsItsStopHookTrusted(t *testing.T) {
	p := agent.Codex()
	isState := func(arg string) bool { return strings.HasPrefix(arg, "hooks.state={") }
	entry := strings.TrimSuffix(strings.TrimPrefix(p.Always.Args[slices.IndexFunc(p.Always.Args, isState)], "hooks.state={"), "}")
	for _, level := range []agent.Permission{agent.ReadOnly, agent.Ask, agent.Edits, agent.Full} {
		for _, headless := range []bool{false, true} {
			spec, err := p.Spec(agent.Launch{Dir: t.TempDir(), Private: t.TempDir(), StateDir: t.TempDir(), Command: []string{"true"}, Permission: level, Headless: headless})
			if err != nil {
				t.Fatal(err)
			}
			slices.Reverse(spec.Argv)
			if last := spec.Argv[slices.IndexFunc(spec.Argv, isState)]; !strings.Contains(last, entry) {
				t.Errorf("%s, headless %t: %s lacks %s", level, headless, last, entry)
			}
		}
	}
}
