package backendtest

import (
	"encoding/json"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend"
)

func liveNameIsReattached(h *harness) {
	started := move{Mark: h.path("starts")}
	first := h.start("job", started)
	second := h.open("job", started, exit(1))
	h.equal("the second Ref", second.Ref(), first.Ref())
	h.equal("Info.Reattached", must(second.Info(h.ctx))(h).Reattached, true)
	h.shows(second, ready)
	h.alive(first)
	h.lists(h.b, first)
	h.equal("programs started", len(h.read("starts")), 1)
}

func deadNameStartsAfresh(h *harness) {
	dead := h.open("job", move{Print: "old"}, exit(3))
	h.exits(dead, 3)
	h.lists(h.b, dead)
	fresh := h.start("job", move{Record: h.path("input")})
	if fresh.Ref() == dead.Ref() {
		h.Errorf("the new pane has the dead one's Ref, %+v", dead.Ref())
	}
	h.equal("the new screen", must(fresh.Snapshot(h.ctx))(h).Text(), ready)
	h.equal("Info.Reattached", must(fresh.Info(h.ctx))(h).Reattached, false)
	h.is("Attach to the replaced pane", errOf(h.b.Attach(h.ctx, dead.Ref())), backend.ErrGone)

	h.is("Paste on the old handle", dead.Paste(h.ctx, "stale"), backend.ErrNotSent)
	h.ok(dead.Destroy(h.ctx))
	h.equal("the new pane's input", h.received(fresh, "input"), "")
	h.lists(h.b, fresh)
}

func concurrentOpensGiveOnePane(h *harness) {
	backends := []backend.Backend{h.b}
	if h.Reopen != nil {
		backends = append(backends, h.own(h.Reopen(h.T, h.b.Address())))
	}
	spec := h.spec("job", move{Mark: h.path("starts")}, move{Print: ready})
	panes := make([]backend.Pane, 6)
	var group errgroup.Group
	for i := range panes {
		group.Go(func() (err error) {
			panes[i], err = backends[i%len(backends)].Open(h.ctx, spec)
			return err
		})
	}
	h.ok(group.Wait())
	launchers := 0
	for _, pane := range panes {
		h.equal("the Ref", pane.Ref(), panes[0].Ref())
		h.shows(pane, ready)
		if !must(pane.Info(h.ctx))(h).Reattached {
			launchers++
		}
	}
	h.equal("handles that are not Reattached", launchers, 1)
	h.equal("programs started", len(h.read("starts")), 1)
	h.lists(h.b, panes[0])
}

func similarNamesStayApart(h *harness) {
	long := strings.Repeat("n", 255)
	names := []string{"job-1", "job-10", "JOB-1", "job.1", "job*", "../'j' \"o\"\tb:\n#{1}; $x\\ 日本", long + "a", long + "b"}
	var panes []backend.Pane
	for i, name := range names {
		panes = append(panes, h.open(name, move{Print: fmt.Sprintf("pane %d.", i)}))
	}
	for i, pane := range panes {
		h.equal("Ref.Name", pane.Ref().Name, names[i])
		h.shows(pane, fmt.Sprintf("pane %d.", i))
	}
	h.lists(h.b, panes...)

	second := must(h.b.Attach(h.ctx, panes[0].Ref()))(h)
	h.ok(panes[0].Destroy(h.ctx))
	h.ok(second.Destroy(h.ctx))
	h.is("Attach to job-1", errOf(h.b.Attach(h.ctx, panes[0].Ref())), backend.ErrGone)
	for _, pane := range panes[1:] {
		h.alive(pane)
	}
	panes[0] = h.start(names[0])
	h.lists(h.b, panes...)
}

func attachFindsOnlyThatPane(h *harness) {
	first := h.open("job", move{Print: ready}, move{Await: h.path("gate")}, exit(5))
	h.shows(first, ready)
	var ref backend.Ref
	h.ok(json.Unmarshal(must(json.Marshal(first.Ref()))(h), &ref))
	second := must(h.b.Attach(h.ctx, ref))(h)
	h.equal("the Ref", second.Ref(), first.Ref())
	h.equal("Info.Reattached", must(second.Info(h.ctx))(h).Reattached, true)
	h.shows(second, ready)

	other := h.start("other")
	stale, foreign := ref, ref
	stale.Pane = other.Ref().Pane // As after a server's restart, the id is now another pane's.
	stale.Instance = "0" + ref.Instance
	foreign.Backend = "another"
	for what, bad := range map[string]backend.Ref{"an empty Ref": {}, "a stale Ref": stale, "another backend's Ref": foreign} {
		if pane, err := h.b.Attach(h.ctx, bad); err == nil {
			h.Errorf("Attach with %s gave the pane %+v", what, pane.Ref())
		}
	}

	h.touch("gate")
	h.exits(first, 5)
	h.exits(second, 5)
	late := must(h.b.Attach(h.ctx, ref))(h)
	h.exits(late, 5)
	h.shows(late, ready)
}

func ownersStayApart(h *harness) {
	theirs := h.start("job", move{Hold: h.path("theirs")})
	other := h.b
	h.b = h.own(h.New(h.T))
	ours := h.start("job", move{Print: "ours "})
	h.shows(ours, "ours")
	h.lists(h.b, ours)
	if pane, err := h.b.Attach(h.ctx, theirs.Ref()); err == nil && pane.Ref() != theirs.Ref() {
		h.Errorf("Attach with %+v gave the pane %+v", theirs.Ref(), pane.Ref())
	}
	h.ok(ours.Destroy(h.ctx))
	h.ok(h.b.Close())
	h.lists(other, theirs)
	h.alive(theirs)
	h.equal("whether the other owner's program runs", h.running("theirs"), true)
}
