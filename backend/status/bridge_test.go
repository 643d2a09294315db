package status_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/panekit/panekit/backend/status"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/statefile"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var bounded = awaittest.Context

// A rig is a bridge, and a directory in which scripts play the agent.
type rig struct {
	*status.Bridge
	t         testing.TB
	dir, work string
	// shim is the command that runs the shim, and sh the shell of the scripts.
	shim, sh string
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, dir: filepath.Join(t.TempDir(), "it's a * $(dir)"), work: t.TempDir(), sh: "/bin/sh"}
	r.reopen()
	r.shim = r.Env(true)["PANEKIT_STATUS"]
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func (r *rig) reopen() {
	if r.Bridge != nil {
		awaittest.Must(0, r.Close())
	}
	r.Bridge = awaittest.Must(status.Open(r.dir))
}

// eachShell runs test with each shell here that may be a system's sh, as the shim's and the agent's.
func eachShell(t *testing.T, test func(*testing.T, *rig)) {
	for _, name := range []string{"dash", "bash"} {
		t.Run(name, func(t *testing.T) {
			path, err := exec.LookPath(name)
			if err != nil {
				t.Skipf("no %s here", name)
			}
			t.Parallel()
			r := newRig(t)
			r.sh = filepath.Join(r.work, "sh")
			awaittest.Must(0, os.Symlink(path, r.sh))
			r.alterShim("#!/bin/sh", "#!"+r.sh)
			test(t, r)
		})
	}
}

// alterShim has the agent use a changed copy of the shim.
func (r *rig) alterShim(old, with string) {
	script := strings.Replace(string(awaittest.Must(os.ReadFile(r.shim))), old, with, 1)
	r.shim += "2"
	awaittest.Must(0, statefile.WriteScript(r.shim, []byte(script)))
}

func (r *rig) command(argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(bounded(r.t), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = r.work, []string{"PATH=" + r.work + ":/usr/bin:/bin", "SHIM=" + r.shim}
	for name, value := range r.Env(false) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// call runs the shim, and returns its status and output.
func (r *rig) call(stdin string, args ...string) (int, string) {
	cmd := r.command(append([]string{r.shim}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(out)
}

func (r *rig) pane(verb string, flags ...string) []string {
	return append([]string{"pane", verb, r.Env(false)["HERDR_PANE_ID"], "--source", "custom:a", "--agent", "a"}, flags...)
}

func (r *rig) say(verb string, flags ...string) {
	r.t.Helper()
	if code, out := r.call("", r.pane(verb, flags...)...); code != 0 || out != "" {
		r.t.Fatalf("%s %q: status %d, output %q", verb, flags, code, out)
	}
}

func (r *rig) want(want status.Report) {
	r.t.Helper()
	if diff := cmp.Diff(want, r.Current()); diff != "" {
		r.t.Fatal(diff)
	}
}

func (r *rig) onDisk() string {
	var all strings.Builder
	awaittest.Must(0, filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && awaittest.Must(entry.Info()).Mode()&0o077 != 0 {
			r.t.Errorf("%s is not private", path)
		}
		if err == nil && entry.Type().IsRegular() {
			all.Write(awaittest.Must(os.ReadFile(path)))
		}
		return err
	}))
	return all.String()
}

func TestChangedWakesEveryWaiterAndEndsOnCancelOrClose(t *testing.T) {
	r := newRig(t)
	r.Bridge = awaittest.Must(status.OpenRepairingEvery(r.dir, awaittest.Must(1000*time.Hour, r.Close())))
	ctx := bounded(t)
	results := make(chan error)
	for range 3 {
		go func() {
			report, err := r.Changed(ctx, 0)
			if err == nil && report.State != status.Working {
				err = fmt.Errorf("got %+v", report)
			}
			results <- err
			_, err = r.Changed(ctx, report.Seq)
			results <- err
		}()
	}
	r.say("report-agent", "--state", "working")
	for i := range 6 {
		var want error
		if i >= 3 {
			want = awaittest.Must(status.ErrClosed, r.Close())
		}
		if err := <-results; !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	r.reopen()
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := r.Changed(cancelled, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestInsideHerdrItsOwnVariablesStay(t *testing.T) {
	r := newRig(t)
	if diff := cmp.Diff(map[string]string{"PANEKIT_STATUS": r.Env(false)["HERDR_BIN_PATH"]}, r.Env(true)); diff != "" {
		t.Error(diff)
	}
}

func TestReportsMadeWithNoListenerAreReadInOrder(t *testing.T) {
	r := newRig(t)
	r.say("report-agent", "--state", "idle", "--seq", "1")
	awaittest.Must(0, r.Close())
	r.say("report-agent", "--state", "working", "--seq", "2")
	r.say("report-agent", "--state", "idle", "--seq", "4")
	r.say("report-agent", "--state", "blocked", "--seq", "3")
	for range 2 {
		r.reopen()
		r.want(status.Report{State: status.Idle, Seq: 3, Worked: 2})
	}
}

// flood makes reports from several processes at once.
func (r *rig) flood(each int) {
	script := fmt.Sprintf(`for s in a b c d; do (i=0; while [ $((i+=1)) -le %d ]; do
		"$SHIM" pane report-agent "$HERDR_PANE_ID" --source $s --agent a --state working --seq $i --message "$1"; done) & done; wait`, each)
	awaittest.Must(r.command(r.sh, "-c", script, "sh", strings.Repeat("line\n", 300)).Output())
}

func TestAListenerMissesNoConcurrentReportWhileTheSpoolTurnsOver(t *testing.T) {
	eachShell(t, func(_ *testing.T, r *rig) {
		r.say("report-agent", "--state", "idle", "--seq", "9", "--agent-session-id", "s")
		r.flood(275)
		want := status.Report{State: status.Working, Message: strings.Repeat("line\n", 300)[:1024], Session: "s", Seq: 1101, Worked: 1101}
		r.want(want)
		r.reopen()
		r.say("report-agent", "--state", "idle", "--seq", "8")
		r.want(want)
	})
}

func TestSpoolIsBoundedWithNoListenerAndKeepsTheLatest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	awaittest.Must(0, r.Close())
	r.flood(350)
	r.say("report-agent", "--state", "idle")
	if n := strings.Count(r.onDisk(), "\x1freport-agent\x1f"); n < 768 || n > 1100 {
		t.Errorf("%d of 1401 reports are on disk", n)
	}
	r.reopen()
	if got := r.Current(); got.State != status.Idle || got.Worked != got.Seq-1 {
		t.Errorf("got %+v", got)
	}
}

func TestDamagedShimIsRepairedOnOpenAndInMidRun(t *testing.T) {
	for name, damage := range map[string]func(string) error{
		"deleted":      os.Remove,
		"not runnable": func(path string) error { return os.Chmod(path, 0o600) },
		"same size": func(path string) error {
			return statefile.WriteScript(path, []byte(strings.ToUpper(string(awaittest.Must(os.ReadFile(path))))))
		},
		"a link": func(path string) error { return errors.Join(os.Remove(path), os.Symlink("/bin/sh", path)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			awaittest.Must(0, errors.Join(r.Close(), damage(r.shim)))
			r.Bridge = awaittest.Must(status.OpenRepairingEvery(r.dir, 5*time.Millisecond))
			r.say("report-agent", "--state", "idle")
			awaittest.Must(0, os.Remove(r.shim))
			for ctx := bounded(t); ctx.Err() == nil; time.Sleep(time.Millisecond) {
				if _, err := os.Stat(r.shim); err == nil {
					break
				}
			}
			r.say("report-agent", "--state", "idle")
			r.want(status.Report{State: status.Idle, Seq: 2})
		})
	}
}

func TestOpenSaysWhyItCannotInstall(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	awaittest.Must(0, os.WriteFile(file, nil, 0o600))
	for _, dir := range []string{"", file} {
		if _, err := status.Open(dir); err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("Open(%q): %v", dir, err)
		}
	}
}

func TestTornAndHugeLinesInTheSpoolSpoilNoOtherReport(t *testing.T) {
	r := newRig(t)
	r.say("report-agent", "--state", "idle")
	path := filepath.Join(r.dir, "spool", "1000000000.log")
	good := string(awaittest.Must(os.ReadFile(path)))
	file := awaittest.Must(os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0))
	awaittest.Must(file.WriteString(strings.Repeat("x", 1<<20) + good[1:] + good[:len(good)-3]))
	awaittest.Must(0, file.Close())
	r.want(status.Report{State: status.Idle, Seq: 1})
	r.say("report-agent", "--state", "blocked")
	r.want(status.Report{State: status.Blocked, Seq: 2})
}

func BenchmarkShimToChanged(b *testing.B) {
	for _, name := range []string{"report", "hook"} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b)
			args := map[string][]string{"report": r.pane("report-agent", "--state", "idle"), "hook": {"hook", "idle"}}[name]
			for seq := uint64(0); b.Loop(); seq++ {
				r.call(`{"session_id":"s"}`, args...)
				awaittest.Must(r.Changed(b.Context(), seq))
			}
		})
	}
}
