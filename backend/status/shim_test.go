package status_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/status"
	"github.com/panekit/panekit/internal/await/awaittest"
)

func TestBothFlagSpellingsAreReadAndTextStaysText(t *testing.T) {
	const message = "--x=* 'a' \"b\" $(exit 1) `c` %s \\n\x1f\t世\nnext"
	eachShell(t, func(_ *testing.T, r *rig) {
		r.say("report-agent", "--state", "working", "--message", message, "--agent-session-id", "s1", "--agent-session-path", "/p")
		r.want(status.Report{State: status.Working, Message: message, Session: "s1", Seq: 1, Worked: 1})
		r.call("", "pane", "report-agent", "--source=custom:a", "--agent=a", "--state=blocked", "--message="+message, r.Env(false)["HERDR_PANE_ID"], "--", "resume", "--argv")
		r.want(status.Report{State: status.Blocked, Message: message, Session: "s1", Seq: 2, Worked: 1})
		r.say("report-agent", "--state", "idle", "--message", strings.Repeat("世", 1000))
		r.want(status.Report{State: status.Idle, Message: strings.Repeat("世", 341), Session: "s1", Seq: 3, Worked: 1})
	})
}

func TestCallsOfHerdrsOwnHooksAreKeptOrFailWithoutBlocking(t *testing.T) {
	r := newRig(t)
	r.say("report-agent-session", "--agent-session-id", "s", "--session-start-source", "startup")
	if code, out := r.call("", r.pane("report-metadata", "--title", "x")...); code != 1 || !strings.Contains(out, "metadata") {
		t.Errorf("report-metadata: status %d, output %q", code, out)
	}
	r.want(status.Report{Session: "s", Seq: 1})
}

func TestSeqHasAll64BitsAndIsKeptForEachSource(t *testing.T) {
	r := newRig(t)
	r.say("report-agent", "--state", "working", "--seq", "18446744073709551614")
	r.say("report-agent", "--state", "idle", "--seq", "18446744073709551615")
	for _, late := range [][]string{{"--seq", "18446744073709551615"}, {"--seq", "18446744073709551616"}, {"--seq", "1"}, nil} {
		r.say("report-agent", append(late, "--state", "blocked")...)
	}
	r.want(status.Report{State: status.Idle, Seq: 2, Worked: 1})
	r.say("report-agent", "--source", "custom:b", "--state", "blocked", "--seq", "0")
	r.want(status.Report{State: status.Blocked, Seq: 3, Worked: 1})
}

func TestOnlyTheHolderReleasesAndASessionAloneKeepsTheState(t *testing.T) {
	r := newRig(t)
	r.say("report-agent", "--state", "idle", "--seq", "2")
	r.say("release-agent", "--agent", "other", "--seq", "3")
	r.say("release-agent", "--seq", "1")
	r.say("report-agent-session", "--agent-session-id", "s", "--seq", "3")
	r.say("report-agent-session", "--agent-session-id", "s", "--seq", "4")
	r.want(status.Report{State: status.Idle, Session: "s", Seq: 2})
	r.say("release-agent", "--seq", "5")
	r.want(status.Report{Session: "s", Seq: 3})
	r.say("report-agent", "--state", "idle", "--seq", "6")
	r.say("report-agent", "--state", "unknown", "--seq", "7")
	r.want(status.Report{Session: "s", Seq: 5})
}

func TestMalformedCallsAreRefusedAndChangeNothing(t *testing.T) {
	eachShell(t, func(t *testing.T, r *rig) {
		calls := [][]string{
			nil, {"pane"}, {"workspace", "list"}, r.pane("close"), r.pane("report-agent"), r.pane("release-agent", "--state", "idle"),
			{"pane", "report-agent", "w1:p9", "--source", "s", "--agent", "a", "--state", "idle"},
		}
		for _, flags := range [][]string{
			{"--state", "done"}, {"--state", "failed"}, {"--seq", "-1"}, {"--seq", "1.5"}, {"--seq="}, {"--seq", strings.Repeat("9", 21)},
			{"--seq"}, {"--agent="}, {"--source", "a\nb"}, {"--source", "a\x1fb"}, {"--what", "x"}, {"stray"},
			{"--message", strings.Repeat("x", 100_000)}, {"--agent-session-id", strings.Repeat("x", 129)},
		} {
			calls = append(calls, r.pane("report-agent", append([]string{"--state", "idle"}, flags...)...))
		}
		for _, args := range calls {
			if code, out := r.call("", args...); code != 2 || !strings.HasPrefix(out, "panekit status shim: ") {
				t.Errorf("%.200q: status %d, output %.200q", args, code, out)
			}
		}
		r.want(status.Report{})
	})
}

func TestHookKeepsTheSessionAndNothingElse(t *testing.T) {
	secret := strings.Repeat("swordfish ", 10_000)
	eachShell(t, func(t *testing.T, r *rig) {
		hook := func(stdin string, args ...string) {
			t.Helper()
			if code, out := r.call(stdin, append([]string{"hook"}, args...)...); code != 0 || out != "" {
				t.Errorf("status %d, output %.200q", code, out)
			}
		}
		hook(`{"session_id":"s1","source":"startup"}`, "session")
		r.want(status.Report{Session: "s1", Seq: 1})
		hook(`{"prompt":"\"session_id\":\"swordfish\" `+strings.Repeat(secret, 10)+`","session_id":"s2","tool":{"session_id":"swordfish"}}`, "working")
		r.want(status.Report{State: status.Working, Session: "s2", Hook: true, Seq: 2, Worked: 2})
		hook("{\n  \"session_id\" : \"s3\"\n}\n", "failed")
		r.want(status.Report{State: status.Failed, Session: "s3", Hook: true, Seq: 3, Worked: 2})
		hook("", "failed", `{"input-messages":["`+strings.Repeat("x", 100<<10)+`"],"thread-id":"t0"}`)
		r.want(status.Report{State: status.Failed, Session: "t0", Hook: true, Seq: 4, Worked: 2})
		hook("", "idle", `{"type":"agent-turn-complete","thread-id":"t1","input-messages":["`+secret+`"]}`)
		want := status.Report{State: status.Idle, Session: "t1", Hook: true, Seq: 5, Worked: 2}
		r.want(want)
		for _, payload := range []string{"", "\xff\xfe", `{"session_id":null,"swordfish":1}`, `{"session_id":"` + secret + `"}`, `{"session_id":"--flag"}`, `{"thread-id":"t1"}`} {
			hook(payload, "session")
			hook("", "session", payload)
		}
		hook("{}", "dancing")
		hook("{}")
		r.want(want)
		if strings.Contains(r.onDisk(), "swordfish") {
			t.Error("payload text is on disk")
		}
	})
}

func TestUndeliverableReportFailsButAHookDoesNot(t *testing.T) {
	eachShell(t, func(t *testing.T, r *rig) {
		awaittest.Must(0, r.Close())
		awaittest.Must(0, os.RemoveAll(filepath.Join(r.dir, "spool")))
		if code, out := r.call("", r.pane("report-agent", "--state", "idle")...); code != 1 || !strings.Contains(out, r.dir) {
			t.Errorf("report: status %d, output %q", code, out)
		}
		if code, out := r.call("{}", "hook", "idle"); code != 0 || out != "" {
			t.Errorf("hook: status %d, output %q", code, out)
		}
	})
}
