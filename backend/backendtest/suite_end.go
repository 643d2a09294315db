package backendtest

import (
	"crypto/rand"
	"errors"
	"runtime"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

// blockReaders starts each call that blocks on an idle pane. The function that
// it returns waits for them, and gives their errors by name.
func (h *harness) blockReaders(pane backend.Pane) func() map[string]error {
	snap, cursor := h.still(pane)
	changed, output, wait := make(chan error, 1), make(chan error, 1), make(chan error, 1)
	go func() {
		var err error
		for err == nil {
			snap, err = pane.Changed(h.ctx, snap.Seq)
		}
		changed <- err
	}()
	go func() {
		for {
			chunk, err := pane.Output(h.ctx, cursor)
			if cursor = chunk.Next; err != nil || chunk.Closed {
				output <- err
				return
			}
		}
	}()
	go func() { wait <- errOf(pane.Wait(h.ctx)) }()
	h.ok(sleep(h.ctx, moment))
	return func() map[string]error {
		h.Helper()
		errs := map[string]error{"Changed": <-changed, "Output": <-output, "Wait": <-wait}
		if h.ctx.Err() != nil {
			h.Fatalf("a blocked reader was never woken: %v", errs)
		}
		return errs
	}
}

func (h *harness) released(pane backend.Pane) {
	h.Helper()
	h.refusesInput(h.ctx, pane, "never", backend.ErrDetached)
	_, _, position := pane.Position(h.ctx)
	life := pane.Liveness(h.ctx)
	h.equal("Liveness on a released handle", life.State, backend.Unknown)
	for call, err := range map[string]error{
		"Snapshot": errOf(pane.Snapshot(h.ctx)),
		"Changed":  errOf(pane.Changed(h.ctx, 0)),
		"Output":   errOf(pane.Output(h.ctx, "")),
		"Position": position,
		"Info":     errOf(pane.Info(h.ctx)),
		"Wait":     errOf(pane.Wait(h.ctx)),
		"Liveness": life.Err,
	} {
		h.is(call+" on a released handle", err, backend.ErrDetached)
	}
	if !h.NoResize {
		h.is("Resize on a released handle", pane.Resize(h.ctx, screen.Size{Cols: 80, Rows: 24}), backend.ErrDetached)
	}
}

func detachLeavesTheProgram(h *harness) {
	pane := h.recorder("input", "")
	other := must(h.b.Attach(h.ctx, pane.Ref()))(h)
	woken := h.blockReaders(pane)
	h.ok(pane.Detach())
	h.ok(pane.Detach())
	for call, err := range woken() {
		h.is("a blocked "+call, err, backend.ErrDetached)
	}
	h.released(pane)
	h.is("Destroy on a released handle", pane.Destroy(h.ctx), backend.ErrDetached)
	h.alive(other)
	h.shows(other, ready)

	h.ok(other.Detach())
	h.lists(h.b, pane)
	again := must(h.b.Attach(h.ctx, pane.Ref()))(h)
	h.shows(again, ready)
	h.equal("the input", h.received(again, "input"), "")
}

func destroyIsIdempotent(h *harness) {
	pane := h.start("job", move{Hold: h.path("job")})
	other := must(h.b.Attach(h.ctx, pane.Ref()))(h)
	woken := h.blockReaders(other)
	h.ok(pane.Destroy(h.ctx))
	h.ended("job")
	h.ok(pane.Destroy(h.ctx))
	h.ok(pane.Detach())
	h.released(pane)
	h.lists(h.b)
	h.is("Attach", errOf(h.b.Attach(h.ctx, pane.Ref())), backend.ErrGone)

	woken()
	if got := other.Liveness(h.ctx); got.State == backend.Alive {
		h.Error("another handle says that the destroyed program is alive")
	}
	h.is("Paste on another handle", other.Paste(h.ctx, "never"), backend.ErrNotSent)
	h.ok(other.Destroy(h.ctx))
}

// stray returns the moves of a process that only a kill ends, and that marks name+".up" once that is so.
func (h *harness) stray(name string) puppet {
	return puppet{{Stubborn: true}, {Hold: h.path(name)}, {Mark: h.path(name + ".up")}}
}

func destroyEndsAStubbornTree(h *harness) {
	moves, names := h.stray("program"), []string{"program"}
	if !h.NoProcesses {
		moves = append(moves, move{MarkTerm: h.path("term")}, move{Spawn: h.stray("child")})
		names = append(names, "child")
	}
	if !h.NoProcesses && runtime.GOOS == "linux" {
		// Only the marker leads to a process whose parent has gone, and macOS does not show it.
		moves = append(moves, move{Spawn: puppet{{Spawn: h.stray("orphan")}, exit(0)}})
		moves = append(moves, move{Spawn: puppet{{ClearEnv: true}, {Spawn: h.stray("daemon")}, exit(0)}})
		names = append(names, "orphan", "daemon")
	}
	pane := h.start("tree", moves...)
	bystander := h.start("bystander")
	for _, name := range names {
		h.ok(awaitFile(h.ctx, h.path(name+".up")))
	}
	h.ok(pane.Destroy(h.ctx))
	h.ended(names...)
	if !h.NoProcesses && h.read("term") == "" {
		h.Error("the program was killed without being asked to end")
	}
	h.alive(bystander)
	h.lists(h.b, bystander)
}

func reap(h *harness) {
	reaper, ok := h.b.(backend.Reaper)
	if ok == h.NoProcesses {
		h.Fatalf("whether the backend is a Reaper is %v, but Config.NoProcesses says otherwise", ok)
	}
	if !ok {
		return
	}
	h.ok(reaper.Reap(h.ctx, rand.Text()))
	marker := rand.Text()
	panes := map[string]backend.Pane{}
	for name, marker := range map[string]string{"reaped": marker, "bystander": marker + "0", "finished": rand.Text()} {
		child := puppet{{Hold: h.path(name + ".child")}, {Mark: h.path(name + ".up")}}
		spec := h.spec(name, move{Spawn: child}, move{Await: h.path(name + ".gate")}, exit(0))
		spec.Marker = marker
		panes[name] = must(h.b.Open(h.ctx, spec))(h)
		h.ok(awaitFile(h.ctx, h.path(name+".up")))
	}
	h.is("Reap with no marker", reaper.Reap(h.ctx, ""), backend.ErrInvalid)
	h.ok(reaper.Reap(h.ctx, marker))
	h.alive(panes["bystander"])
	h.equal("whether a process with a longer marker runs", h.running("bystander.child"), true)
	if runtime.GOOS != "linux" {
		return // Elsewhere only ancestry is promised.
	}
	h.ended("reaped.child")

	// The child holds the terminal open, which must not delay the exit.
	h.touch("finished.gate")
	h.exits(panes["finished"], 0)
	h.ok(panes["finished"].Destroy(h.ctx))
	h.ended("finished.child")
}

func closeReleasesHandles(h *harness) {
	pane := h.start("job")
	if h.Reopen != nil {
		h.own(h.Reopen(h.T, h.b.Address()))
	}
	woken := h.blockReaders(pane)
	h.ok(h.b.Close())
	h.ok(h.b.Close())
	for call, err := range woken() {
		// A reader may see the end of a program that Close destroys.
		if h.Reopen != nil {
			h.is("a blocked "+call, err, backend.ErrDetached)
		}
	}
	h.released(pane)
	h.is("Open", errOf(h.b.Open(h.ctx, h.spec("never"))), backend.ErrDetached)
	h.is("Attach", errOf(h.b.Attach(h.ctx, pane.Ref())), backend.ErrDetached)
}

func panesAfterClose(h *harness) {
	live := h.open("live", move{Hold: h.path("live")}, move{Record: h.path("input")}, move{Print: picture})
	h.showsPicture(live)
	pid := must(live.Info(h.ctx))(h).PID
	ending := h.open("ending", move{Hold: h.path("ending")}, move{Print: ready}, move{Await: h.path("gate")}, move{Print: " last"}, exit(9))
	h.shows(ending, ready)
	h.ok(ending.Detach())
	h.ok(h.b.Close())
	if h.Reopen == nil {
		h.ended("live", "ending")
		return
	}
	h.touch("gate")
	h.ended("ending")

	h.b = h.own(h.Reopen(h.T, h.b.Address()))
	h.lists(h.b, live, ending)
	missed := must(h.b.Attach(h.ctx, ending.Ref()))(h)
	h.exits(missed, 9)
	h.equal("the last screen", must(missed.Snapshot(h.ctx))(h).Text(), ready+" last")
	h.refusesInput(h.ctx, missed, "never", backend.ErrExited)

	again := h.open("live", exit(1))
	h.equal("the Ref", again.Ref(), live.Ref())
	info := must(again.Info(h.ctx))(h)
	h.equal("Info.Reattached", info.Reattached, true)
	h.equal("Info.PID", info.PID, pid)
	h.showsPicture(again)
	h.ok(again.Paste(h.ctx, "a\nb"))
	h.equal("the input", h.received(again, "input"), pasteStart+"a\nb"+pasteEnd)
	h.ok(again.Destroy(h.ctx))
	h.ended("live")
}

func deadServerIsNoCleanExit(h *harness) {
	if h.KillServer == nil {
		if h.Reopen != nil {
			h.Error("panes that survive Close live in a server: set Config.KillServer")
		}
		return
	}
	spec := h.spec("job", move{Print: ready})
	spec.Marker = rand.Text()
	pane := must(h.b.Open(h.ctx, spec))(h)
	h.shows(pane, ready)
	woken := h.blockReaders(pane)
	h.KillServer(h.T, h.b)
	woken()
	// The hang-up may have ended the program, and a launcher may have recorded that.
	if status, err := pane.Wait(h.ctx); !errors.Is(err, backend.ErrLost) && (err != nil || status == 0) {
		h.Errorf("Wait = %v, %v; want ErrLost, or a status that is not success", status, err)
	}
	if got := pane.Liveness(h.ctx); got.State == backend.Alive || (got.State == backend.Unknown) != (got.Err != nil) {
		h.Errorf("Liveness = %+v, want dead, or unknown with a reason", got)
	}
	if snap, err := pane.Snapshot(h.ctx); err == nil {
		h.equal("the screen", snap.Text(), ready)
	}
	if err := pane.Paste(h.ctx, "never"); err == nil {
		h.Error("Paste succeeded with no server")
	}
	if reaper, ok := h.b.(backend.Reaper); ok {
		h.ok(reaper.Reap(h.ctx, spec.Marker))
	}
}
