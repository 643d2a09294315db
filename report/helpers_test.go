package report_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/report"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv("REPORT_TEST_CHURN"); dir != "" {
		churn(dir)
		return
	}
	goleak.VerifyTestMain(m)
}

var bounded = awaittest.Context

const (
	testID    = "task"
	testLimit = 1 << 20
	// never is a re-check so slow that only an event can end a wait.
	never = 100_000 * time.Hour
)

// A rig is a sealer with one slot.
type rig struct {
	*report.Slot
	sealer     *report.ReportSealer
	t          testing.TB
	ctx        context.Context
	dir, state string
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, ctx: bounded(t), dir: awaittest.Must(filepath.EvalSymlinks(t.TempDir())), state: t.TempDir()}
	r.restart()
	return r
}

// restart is a new process's view of the same slot.
func (r *rig) restart() {
	sealer := awaittest.Must(report.NewSealer(report.Options{StateDir: r.state, MaxBytes: testLimit, Recheck: never}))
	r.t.Cleanup(func() { awaittest.Must(0, sealer.Close()) })
	r.sealer, r.Slot = sealer, awaittest.Must(sealer.Prepare(testID, r.dir))
}

func (r *rig) folder() string { return filepath.Dir(r.Path()) }

func (r *rig) write(text string) { awaittest.Must(0, os.WriteFile(r.Path(), []byte(text), 0o644)) }

func (r *rig) finish(body string) { r.write(body + r.EndLine() + "\n") }

// waiting starts Wait, and returns a function that gives its result.
func (r *rig) waiting() func() (report.Report, error) {
	var rep report.Report
	done := make(chan error, 1)
	go func() {
		var err error
		rep, err = r.Wait(r.ctx)
		done <- err
	}()
	return func() (report.Report, error) {
		err := <-done
		return rep, err
	}
}

func (r *rig) wantSealed(body string, by report.SealedBy) func(report.Report, error) {
	return func(rep report.Report, err error) {
		r.t.Helper()
		if err != nil || string(rep.Body) != body || rep.SealedBy != by {
			r.t.Fatalf("got %.80q by %q, %v; want %.80q by %q", rep.Body, rep.SealedBy, err, body, by)
		}
	}
}

func wantErr(t testing.TB, wants ...error) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		for _, want := range wants {
			if !errors.Is(err, want) {
				t.Errorf("got error %v, want %v", err, want)
			}
		}
	}
}

func wantEmpty(t testing.TB, dir string) {
	t.Helper()
	if left := awaittest.Must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("%s still holds %v", dir, left)
	}
}
