package backendtest

import (
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
)

// shell opens a pane whose program is a script of sh.
func (h *harness) shell(name, script string) backend.Pane {
	h.Helper()
	pane := must(h.b.Open(h.ctx, backend.Spec{Name: name, Argv: []string{"sh", "-c", script}, Dir: h.dir}))(h)
	h.shows(pane, ready)
	return pane
}

// shellLine returns a line of sh that runs the puppet.
func (moves puppet) shellLine() string {
	var words []string
	for _, word := range moves.argv() {
		words = append(words, execspec.Quote(word))
	}
	return strings.Join(words, " ")
}

func inspectorSeesTheProgram(h *harness) {
	if h.NoProcesses {
		return
	}
	pane := h.shell("inspected", "echo "+ready+"; read _; while :; do :; done")
	inspector := must(pane.Info(h.ctx))(h).Inspector
	// macOS shows neither an environment nor that a process computes.
	if inspector == nil || runtime.GOOS != "linux" {
		return
	}
	isMarker := func(entry string) bool { return strings.HasPrefix(entry, execspec.MarkerVar+"=") }
	h.equal("whether Environ has the marker", slices.ContainsFunc(must(inspector.Environ(h.ctx))(h), isMarker), true)
	h.eventually("a program that awaits input is not busy", func() bool { return !must(inspector.Busy(h.ctx))(h) })
	h.ok(pane.Keys(h.ctx, backend.Enter))
	h.eventually("a program that computes is busy", func() bool { return must(inspector.Busy(h.ctx))(h) })
}

func processesAreThoseStarted(h *harness) {
	if h.NoProcesses {
		return
	}
	// The program starts each of these when it reads a line. The second leaves an orphan.
	orphan := puppet{{Print: "orphan"}}
	starts := []string{"sleep 601 &", puppet{{ClearEnv: true}, {Spawn: orphan}, exit(0)}.shellLine() + ";"}
	pane := h.shell("job", "echo "+ready+"; read _; "+strings.Join(starts, " read _; ")+" read _")
	lister, ok := pane.(backend.ProcessLister)
	if !ok {
		return
	}
	h.shell("bystander", "sleep 602 & echo "+ready+"; read _")
	h.equal("how many processes the program has started at first", len(must(lister.Processes(h.ctx))(h)), 0)

	type found struct {
		Command    string
		OwnSession bool
	}
	lists := func(lister backend.ProcessLister, want []found) (got []backend.Process) {
		h.eventually("Processes gives what was started, and no more", func() bool {
			got = must(lister.Processes(h.ctx))(h)
			return slices.EqualFunc(got, want, func(p backend.Process, f found) bool { return found{p.Command, p.OwnSession} == f })
		})
		return got
	}
	before := time.Now()
	h.ok(pane.Keys(h.ctx, backend.Enter))
	want := []found{{"sleep 601", false}}
	child := lists(lister, want)[0]
	if child.Started.Before(before) || child.Started.After(time.Now().Add(time.Second)) {
		h.Errorf("a process begun after %v has Started %v", before, child.Started)
	}
	if runtime.GOOS == "linux" {
		// Only the marker leads to a process whose parent has gone, and macOS does not show it.
		h.ok(pane.Keys(h.ctx, backend.Enter))
		want = append(want, found{strings.Join(orphan.argv(), " "), true})
		lists(lister, want)
	}

	h.ok(pane.Detach())
	h.is("Processes on a released handle", errOf(lister.Processes(h.ctx)), backend.ErrDetached)
	if h.Reopen != nil {
		h.b = h.own(h.Reopen(h.T, h.b.Address()))
	}
	again := must(h.b.Attach(h.ctx, pane.Ref()))(h)
	h.equal("the child's PID after Attach", lists(again.(backend.ProcessLister), want)[0].PID, child.PID)
}
