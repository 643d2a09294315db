package backendtest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

// flawVar names the check that the flawed backend must fail.
const flawVar = "BACKENDTEST_FLAW"

// A failing suite would fail this test too, so it runs in a process of its own.
func TestSuiteCatchesFlawedBackends(t *testing.T) {
	if flaw := os.Getenv(flawVar); flaw != "" {
		backendtest.Run(t, backendtest.Config{NoProcesses: true, New: func(*testing.T) backend.Backend {
			return flawedBackend{backendtest.NewMemory(backendtest.MemoryOptions{}), flaw}
		}})
		return
	}
	for _, check := range []string{
		"ArgvDirAndEnvArriveExactly", "InheritIsAnAllowlist", "BadSpecStartsNothing", "Beside", "SimilarNamesStayApart",
		"PasteIsExact", "BadInputSendsNothing", "InputAfterExitRunsNothing", "Resize", "ExitStatusIsTheShells",
		"ShortProgramLosesNoOutput", "SlowReaderStallsNobody", "ContextBoundsOnlyTheCall", "DestroyIsIdempotent",
		"PositionJoinsScreenAndOutput", "InfoIsTrue",
	} {
		cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$/^"+check+"$")
		cmd.Env = append(os.Environ(), flawVar+"="+check)
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "--- FAIL: "+t.Name()+"/"+check) {
			t.Errorf("%s passed a flawed backend:\n%s", check, out)
		}
	}
}

type flawedBackend struct {
	backend.Backend
	flaw string
}

func (b flawedBackend) Open(ctx context.Context, spec backend.Spec) (backend.Pane, error) {
	switch b.flaw {
	case "ArgvDirAndEnvArriveExactly":
		for i, arg := range spec.Argv {
			spec.Argv[i] = strings.TrimSuffix(arg, ";")
		}
	case "InheritIsAnAllowlist":
		if len(spec.Inherit) == 0 {
			spec.Inherit = nil
		}
	case "BadSpecStartsNothing":
		spec.Dir = ""
	case "Beside":
		spec.Placement = backend.Apart
	case "SimilarNamesStayApart":
		spec.Name = strings.ReplaceAll(spec.Name, ".", "_")
	}
	pane, err := b.Backend.Open(ctx, spec)
	return flawedPane{pane, b.flaw}, err
}

// Attach is flawed in a check that calls it only to clear its panes away.
func (b flawedBackend) Attach(ctx context.Context, ref backend.Ref) (backend.Pane, error) {
	if b.flaw == "InfoIsTrue" {
		return nil, backendtest.ErrInjected
	}
	return b.Backend.Attach(ctx, ref)
}

type flawedPane struct {
	backend.Pane
	flaw string
}

func (p flawedPane) Paste(ctx context.Context, text string) error {
	switch p.flaw {
	case "PasteIsExact":
		text = strings.ReplaceAll(text, "\n", "\r")
	case "ContextBoundsOnlyTheCall":
		ctx = context.WithoutCancel(ctx)
	}
	err := p.Pane.Paste(ctx, text)
	if p.flaw == "InputAfterExitRunsNothing" && errors.Is(err, backend.ErrExited) {
		return nil
	}
	return err
}

func (p flawedPane) Keys(ctx context.Context, keys ...backend.Key) error {
	if p.flaw == "BadInputSendsNothing" && len(keys) > 1 {
		return errors.Join(p.Pane.Keys(ctx, keys[0]), p.Pane.Keys(ctx, keys[1:]...))
	}
	return p.Pane.Keys(ctx, keys...)
}

func (p flawedPane) Resize(ctx context.Context, size screen.Size) error {
	if p.flaw == "Resize" {
		size.Rows = max(size.Rows, 1)
	}
	return p.Pane.Resize(ctx, size)
}

func (p flawedPane) Wait(ctx context.Context) (backend.Exit, error) {
	status, err := p.Pane.Wait(ctx)
	if p.flaw == "ExitStatusIsTheShells" && status == 137 {
		status = backend.ExitUnknown
	}
	return status, err
}

func (p flawedPane) Output(ctx context.Context, cursor tail.Cursor) (tail.Chunk, error) {
	chunk, err := p.Pane.Output(ctx, cursor)
	switch {
	case p.flaw == "SlowReaderStallsNobody":
		chunk.Missed = false
	case p.flaw == "ShortProgramLosesNoOutput" && len(chunk.Raw) > 0:
		chunk.Raw = chunk.Raw[1:]
	}
	return chunk, err
}

func (p flawedPane) Destroy(ctx context.Context) error {
	if life := p.Liveness(ctx); p.flaw == "DestroyIsIdempotent" && life.Err != nil {
		return life.Err
	}
	return p.Pane.Destroy(ctx)
}

func (p flawedPane) Changed(ctx context.Context, seq uint64) (*screen.Snapshot, error) {
	snap, err := p.Pane.Changed(ctx, seq)
	if p.flaw == "PositionJoinsScreenAndOutput" && err != nil {
		err = backend.ErrLost
	}
	return snap, err
}
