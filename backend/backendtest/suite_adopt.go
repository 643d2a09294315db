package backendtest

import (
	"errors"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

func adopt(h *harness) {
	adopter, ok := h.b.(backend.Adopter)
	if ok != (h.PersonsPane != nil) {
		h.Fatalf("whether the backend is an Adopter is %v, but Config.PersonsPane says otherwise", ok)
	}
	if !ok {
		return
	}
	moves := puppet{{Hold: h.path("person")}, {Record: h.path("input")}, {Print: pasteOn + ready}, {Await: h.path("gate")}, exit(0)}
	pane := must(adopter.Adopt(h.ctx, h.PersonsPane(h.T, h.b, moves.argv())))(h)
	size := h.shows(pane, ready).Size
	h.equal("Ref.Adopted", pane.Ref().Adopted, true)
	h.lists(h.b)
	h.is("Resize", pane.Resize(h.ctx, screen.Size{Cols: 50, Rows: 15}), errors.ErrUnsupported)
	h.is("Destroy", pane.Destroy(h.ctx), errors.ErrUnsupported)
	h.hasSize(pane, size)
	h.alive(pane)

	again := must(h.b.Attach(h.ctx, pane.Ref()))(h)
	h.is("Destroy after Attach", again.Destroy(h.ctx), errors.ErrUnsupported)
	h.ok(again.Paste(h.ctx, "a\nb"))
	h.equal("the input", h.received(again, "input"), pasteStart+"a\nb"+pasteEnd)
	if _, err := adopter.Adopt(h.ctx, "no such pane"); err == nil {
		h.Error("Adopt found a pane that does not exist")
	}

	h.ok(h.b.Close())
	h.equal("whether the person's program runs after Close", h.running("person"), true)
	h.touch("gate")
	h.ended("person")
}

func adoptedShellGetsNoInput(h *harness) {
	adopter, ok := h.b.(backend.Adopter)
	if !ok || h.PersonsPane == nil || h.NoProcesses {
		return
	}
	target := h.PersonsPane(h.T, h.b, []string{"env", "PS1=" + ready, "ENV=", "sh", "-i"})
	var pane backend.Pane
	h.eventually("the prompt shows", func() bool {
		pane = must(adopter.Adopt(h.ctx, target))(h)
		return strings.Contains(must(pane.Snapshot(h.ctx))(h).Text(), ready)
	})
	for _, pane := range []backend.Pane{pane, must(h.b.Attach(h.ctx, pane.Ref()))(h)} {
		h.refusesInput(h.ctx, pane, "exit\n", backend.ErrExited)
		if !h.Failed() {
			h.exits(pane, backend.ExitUnknown)
		}
	}
}
