package backendtest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/internal/await/awaittest"
)

func TestAJournalThatIsNotAbsoluteIsRefused(t *testing.T) {
	ctx := awaittest.Context(t)
	for _, journal := range []backendtest.Journal{"", "journal"} {
		if _, err := journal.WaitFor(ctx, backendtest.Started, 1); !errors.Is(err, backend.ErrInvalid) {
			t.Errorf("waiting on %q gave %v", journal, err)
		}
	}

	t.Chdir(t.TempDir())
	b := backendtest.NewMemory(backendtest.MemoryOptions{})
	defer b.Close()
	pane := must(b.Open(ctx, backend.Spec{Name: "agent", Argv: backendtest.Agent{Journal: "journal"}.Argv()}))
	if status, text := must(pane.Wait(ctx)), must(pane.Snapshot(ctx)).Text(); status == 0 || !strings.Contains(text, "absolute") {
		t.Errorf("the agent ended with %v and the screen %q", status, text)
	}
}
