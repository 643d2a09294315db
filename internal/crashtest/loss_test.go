package crashtest_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/crashtest"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
)

// onEachServer runs test on a multiplexer's server that is its own to harm.
func onEachServer(t *testing.T, test func(*testing.T, host)) {
	t.Parallel()
	t.Run("herdr", func(t *testing.T) {
		t.Parallel()
		on, _ := herdrHost(t)
		on.panes = nil // a dead server lists none
		test(t, on)
	})
	t.Run("tmux", func(t *testing.T) {
		t.Parallel()
		tmuxtest.EachReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
			on, _ := tmuxHost(t, tm)
			test(t, on)
		})
	})
}

// busyTrial returns a trial whose agent works until the function is called.
func busyTrial(t *testing.T, on host, before ...backendtest.Step) (*trial, func()) {
	gate := filepath.Join(t.TempDir(), "gate")
	return newTrial(t, on, append(before, backendtest.Step{Await: gate})...), func() { ok(t, os.WriteFile(gate, nil, 0o600)) }
}

func (r *trial) wantLost(res worker.Result) {
	r.Helper()
	if res.Error == nil || !errors.Is(res.Error, backend.ErrLost) {
		r.Fatalf("the run ended as %s: %v", res.Outcome, res.Error)
	}
}

// wantLostForGood runs the id again, which must launch nothing and clear up.
func (r *trial) wantLostForGood() {
	r.Helper()
	res, _ := r.start().Wait()
	r.wantLost(res)
	if entries := r.journal(); len(entries.Of(backendtest.Started)) != 1 || len(entries.Of(backendtest.Prompted)) != 1 {
		r.Errorf("the journal is %+v", entries)
	}
	r.wantNothingLeft()
}

func TestKilledServerEndsTheRunAsLost(t *testing.T) {
	onEachServer(t, func(t *testing.T, on host) {
		r, _ := busyTrial(t, on)
		r.Env = append(r.Env, patienceVar+"=3s")
		s := r.start()
		s.Await(worker.EventSent)
		on.signal(syscall.SIGKILL)
		res, _ := s.Wait()
		r.wantLost(res)
		r.wantLostForGood()
	})
}

func TestServerKilledWithNoSupervisorEndsTheRunAsLost(t *testing.T) {
	onEachServer(t, func(t *testing.T, on host) {
		r, _ := busyTrial(t, on)
		s := r.start()
		s.Await(worker.EventSent)
		s.Kill()
		on.signal(syscall.SIGKILL)
		r.wantLostForGood()
	})
}

func TestFrozenServerEndsTheRunAsLost(t *testing.T) {
	onEachServer(t, func(t *testing.T, on host) {
		r, _ := busyTrial(t, on)
		patient := slices.Clone(r.Env)
		r.Env = append(r.Env, patienceVar+"=3s")
		s := r.start()
		s.Await(worker.EventSent)
		res := func() worker.Result {
			on.signal(syscall.SIGSTOP)
			defer on.signal(syscall.SIGCONT)
			res, _ := s.Wait()
			return res
		}()
		r.wantLost(res)
		r.Env = patient
		r.wantLostForGood()
	})
}

func TestReportWrittenWhileTheServerIsFrozenIsAttachedToTheLoss(t *testing.T) {
	onEachServer(t, func(t *testing.T, on host) {
		r, finish := busyTrial(t, on)
		r.Env = append(r.Env, patienceVar+"=3s")
		s := r.start()
		s.Await(worker.EventSent)
		on.signal(syscall.SIGSTOP)
		defer on.signal(syscall.SIGCONT)
		finish()
		res, _ := s.Wait()
		r.wantLost(res)
		if res.Report == nil || string(res.Report.Body) != body {
			t.Errorf("the attached report is %+v", res.Report)
		}
	})
}

func TestTwentyRestartsShareOneAgent(t *testing.T) {
	onEachServer(t, func(t *testing.T, on host) {
		r, finish := busyTrial(t, on)
		awaited := worker.EventSent
		for range 20 {
			s := r.start()
			s.Await(awaited)
			s.Kill()
			awaited = worker.EventReattached
		}
		finish()
		res, _ := r.start().Wait()
		r.wantSealedOnce(res)
		r.wantNothingLeft()
	})
}

func TestGCFinishesTheRunOfAKilledSubprocessOwner(t *testing.T) {
	t.Parallel()
	for name, headless := range map[string]bool{"pane": false, "headless": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, _ := busyTrial(t, host{backend: "subprocess"}, backendtest.Step{IgnoreSignals: true}, backendtest.Step{Spawn: runtime.GOOS == "linux"}, backendtest.Step{Report: backendtest.Empty})
			r.Headless = headless
			s := r.start()
			_, err := r.Agent.Journal.WaitFor(t.Context(), backendtest.Reported, 1)
			ok(t, err)
			s.Kill()
			done, err := r.operator().GC(t.Context(), 0)
			if err != nil || !slices.Equal(done.Cleaned, []string{r.ID}) {
				t.Errorf("GC gave %+v, %v", done, err)
			}
			r.wantNothingLeft()
			r.wantLostForGood()
		})
	}
}

func TestSubprocessOwnerKilledBeforeEnterIsReplaced(t *testing.T) {
	t.Parallel()
	r := newTrial(t, host{backend: "subprocess"})
	r.DieAt = crashtest.Paste
	if _, killed := r.start().Wait(); !killed {
		t.Fatal("the supervisor was not killed")
	}
	r.DieAt = ""
	res, _ := r.start().Wait()
	if r.wantSealedOnce(res); res.Attempt != 2 {
		t.Errorf("attempt %d sealed it", res.Attempt)
	}
	r.wantNothingLeft()
}

func TestServerThatOutlivedItsStarterPassesOnNothingStale(t *testing.T) {
	t.Parallel()
	tmuxtest.EachReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		on, server := tmuxHost(t, tm)
		server.Run(t, "set-environment", "-g", "CLAUDECODE", "1")
		server.Run(t, "set-environment", "-g", "COLOUR", "old")
		r := newTrial(t, on)
		r.Env = append(r.Env, "COLOUR=new")
		r.Agent.Default = []backendtest.Step{{Report: backendtest.Whole, Body: "${COLOUR}${CLAUDECODE}"}}
		if res, _ := r.start().Wait(); res.Report == nil || string(res.Report.Body) != "new\n" {
			t.Errorf("the agent reported %+v (%v)", res.Report, res.Error)
		}
		if got := server.Run(t, "show-environment", "-g", "COLOUR"); got != "COLOUR=old" {
			t.Errorf("the server now has %s", got)
		}
	})
}
