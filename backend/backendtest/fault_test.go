package backendtest_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/backend"
	bt "github.com/panekit/panekit/backend/backendtest"
)

func (s *stage) inject(fault bt.Fault) (remove func()) { return s.b.(*bt.Memory).Inject(fault) }

func TestFailedInputIsNotSentOnlyIfItWasNot(t *testing.T) {
	for _, after := range []bool{false, true} {
		inBubble(t, func(s *stage) {
			s.start(bt.Agent{})
			s.inject(bt.Fault{Calls: bt.CallInput, Skip: 1, Times: 1, After: after})
			s.ok(s.pane.Paste(s.ctx, "go"))
			err := s.pane.Keys(s.ctx, backend.Enter)
			synctest.Wait()
			s.equal(errors.Is(err, bt.ErrInjected), true)
			s.equal(errors.Is(err, backend.ErrNotSent), !after)
			s.equal(len(s.waitFor(bt.Ready, 1).Of(bt.Prompted)) == 1, after)
			s.press(backend.Enter)
		})
	}
}

func TestFailedProbeIsUnknownAndFailedReadNoScreen(t *testing.T) {
	inBubble(t, func(s *stage) {
		s.start(bt.Agent{})
		s.inject(bt.Fault{Calls: bt.CallLiveness, Pane: "another"})
		remove := s.inject(bt.Fault{Calls: bt.CallLiveness | bt.CallRead, Err: backend.ErrLost})
		life := s.pane.Liveness(s.ctx)
		snap, err := s.pane.Snapshot(s.ctx)
		if life.State != backend.Unknown || !errors.Is(life.Err, backend.ErrLost) || snap != nil || !errors.Is(err, backend.ErrLost) {
			s.Errorf("got %+v, and the screen %v, %v", life, snap, err)
		}
		remove()
		s.equal(s.pane.Liveness(s.ctx).State, backend.Alive)
	})
}

func TestHangEndsWithItsTimeItsContextOrItsRemoval(t *testing.T) {
	inBubble(t, func(s *stage) {
		s.start(bt.Agent{})
		remove := s.inject(bt.Fault{Calls: bt.CallInfo, Hang: 5 * time.Second})
		takes := func(ctx context.Context, want time.Duration, wantErr error) {
			began := time.Now()
			if _, err := s.pane.Info(ctx); time.Since(began) != want || !errors.Is(err, wantErr) {
				s.Errorf("got %v after %v, want %v after %v", err, time.Since(began), wantErr, want)
			}
		}
		takes(s.ctx, 5*time.Second, nil)
		ctx, cancel := context.WithTimeout(s.ctx, time.Second)
		defer cancel()
		takes(ctx, time.Second, context.DeadlineExceeded)
		time.AfterFunc(2*time.Second, remove)
		takes(s.ctx, 2*time.Second, nil)
	})
}

func TestFailedDestroyCanBeRetried(t *testing.T) {
	inBubble(t, func(s *stage) {
		s.start(bt.Agent{})
		s.inject(bt.Fault{Calls: bt.CallDestroy, Times: 1})
		s.equal(errors.Is(s.pane.Destroy(s.ctx), bt.ErrInjected), true)
		s.equal(s.pane.Liveness(s.ctx).State, backend.Alive)
		s.ok(s.pane.Destroy(s.ctx))
	})
}

func TestOpenThatFailsLateLeavesItsPane(t *testing.T) {
	inBubble(t, func(s *stage) {
		s.inject(bt.Fault{Calls: bt.CallOpen, After: true})
		_, err := s.b.Open(s.ctx, backend.Spec{Name: "agent", Argv: bt.Agent{}.Argv()})
		s.equal(errors.Is(err, bt.ErrInjected), true)
		refs, err := s.b.List(s.ctx)
		s.ok(err)
		s.equal(len(refs), 1)
	})
}

func TestMemoryRefusesARealProgram(t *testing.T) {
	inBubble(t, func(s *stage) {
		_, err := s.b.Open(s.ctx, backend.Spec{Name: "shell", Argv: []string{"sh"}})
		s.equal(errors.Is(err, errors.ErrUnsupported), true)
	})
}
