package backendtest

import (
	"errors"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/panekit/panekit/tmux/tail"
)

// must unwraps a call's results: must(f())(h).
func must[T any](value T, err error) func(*harness) T {
	return func(h *harness) T {
		h.Helper()
		h.ok(err)
		return value
	}
}

func (h *harness) ok(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// is asserts that err matches every target.
func (h *harness) is(what string, err error, targets ...error) {
	h.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			h.Errorf("%s: got error %v, want one matching %q", what, err, target)
		}
	}
}

func (h *harness) equal(what string, got, want any, options ...cmp.Option) {
	h.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(tail.Chunk{}))...); diff != "" {
		h.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// sameBytes is equal for texts too long to show.
func (h *harness) sameBytes(what, got, want string) {
	h.Helper()
	if got == want {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	h.Errorf("%s: got %d bytes, want %d; from byte %d got %.60q, want %.60q", what, len(got), len(want), at, got[at:], want[at:])
}

func (h *harness) eventually(what string, done func() bool) {
	h.Helper()
	if err := poll(h.ctx, done); err != nil {
		h.Fatalf("waiting until %s: %v", what, err)
	}
}
