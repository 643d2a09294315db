package faulttest_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/crashtest"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/proctree/treetest"
)

// A detached run has an agent that works until its gate opens, and no supervisor.
type detached struct {
	*site
	config crashtest.Config
	opts   worker.Options
	gates  string
	// processes starts with the agent.
	processes []proctree.Process
}

func (s *site) detach() *detached { return s.detachIn(s.TempDir()) }

func (s *site) detachIn(stateDir string) *detached {
	d := &detached{site: s, gates: s.TempDir(), opts: worker.Options{StateDir: stateDir, Connect: connect}}
	d.config = crashtest.Config{ID: "job", Dir: s.TempDir(), Agent: backendtest.Agent{
		Journal: backendtest.Journal(filepath.Join(d.gates, "journal")),
		Default: []backendtest.Step{{Await: filepath.Join(d.gates, "gate")}, {Report: backendtest.Whole}},
	}}
	b := s.backend()
	w := must(worker.New(b, d.opts))(s)
	run := must(w.Start(s.ctx, d.config.Task()))(s)
	for e := range run.Events(s.ctx) {
		if e.Type == worker.EventSent {
			break
		}
	}
	d.processes = s.hostsOf(must(d.config.Agent.Journal.WaitFor(s.ctx, backendtest.Prompted, 1))(s)[0].PID)
	s.ok(w.Close())
	if s.at.Backend != "subprocess" {
		s.ok(b.Close())
	}
	return d
}

func (d *detached) operator() *worker.Operator {
	o := must(worker.NewOperator(d.opts))(d.site)
	d.Cleanup(func() { _ = o.Close() })
	return o
}

// dropFromRef edits the receipt's Ref, which has no keys that are empty.
func (d *detached) dropFromRef(keys ...string) {
	path := must(filepath.Glob(filepath.Join(d.opts.StateDir, "runs/*/receipt.json")))(d.site)[0]
	var receipt map[string]json.RawMessage
	var ref map[string]any
	d.ok(json.Unmarshal(must(os.ReadFile(path))(d.site), &receipt))
	d.ok(json.Unmarshal(receipt["ref"], &ref))
	for _, key := range keys {
		delete(ref, key)
	}
	receipt["ref"] = must(json.Marshal(ref))(d.site)
	d.ok(os.WriteFile(path, must(json.Marshal(receipt))(d.site), 0o600))
}

func (d *detached) moveEnvironment() {
	for _, name := range []string{runtimeVar, "TMPDIR", "TMUX_TMPDIR", "HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		d.Setenv(name, d.shortDir())
	}
	d.Setenv("HERDR_SOCKET_PATH", filepath.Join(d.shortDir(), "other.sock"))
}

func (s *site) removeSocket() {
	if s.herdr == nil {
		s.ok(os.Remove(must(filepath.Glob(filepath.Join(s.runtime, "*.sock")))(s)[0]))
		return
	}
	aside := filepath.Join(s.shortDir(), "socket")
	s.ok(os.Rename(s.herdr.Socket, aside))
	s.Cleanup(func() { _ = os.Rename(aside, s.herdr.Socket) }) // The server is stopped through it.
}

// survivesGC checks that gc ends nothing, whether or not it can reach the pane.
func (d *detached) survivesGC() error {
	d.Helper()
	o := d.operator()
	done, err := o.GC(d.ctx, 0)
	if receipt := must(o.Find("job"))(d.site); len(done.Cleaned) > 0 || receipt.Phase == worker.Finished || treetest.Running(d.processes[0]) == nil {
		d.Fatalf("gc ended a live agent's run: %+v, %v, with the result %+v", done, err, receipt.Result)
	}
	d.ok(o.Close())
	return err
}

func (d *detached) stops() {
	d.Helper()
	if res := must(d.operator().Stop(d.ctx, "job"))(d.site); res.Outcome != worker.Cancelled {
		d.Errorf("stop gave %+v", res)
	}
	d.awaitEnd(d.processes)
}

func (d *detached) seals() {
	d.Helper()
	d.openGate(d.gates)
	b := d.backend()
	w := must(worker.New(b, worker.Options{StateDir: d.opts.StateDir}))(d.site)
	must(w.Run(d.ctx, d.config.Task()))(d.site)
	d.ok(w.Close())
	d.ok(b.Close())
	if entries := must(d.config.Agent.Journal.Read())(d.site); len(entries.Of(backendtest.Prompted)) != 1 {
		d.Errorf("the journal is %+v", entries)
	}
	d.awaitEnd(d.processes)
}

func TestDetachedAgentIsFoundWhateverHasChanged(t *testing.T) {
	firstRelease := []string{"runtime_dir", "binary"}
	for name, change := range map[string]func(*detached){
		"environment": func(d *detached) {
			d.moveEnvironment()
			d.Setenv("PATH", d.shortDir())
			d.Setenv("HERDR_BIN_PATH", "")
		},
		"environment, old receipt":         func(d *detached) { d.dropFromRef(firstRelease...); d.moveEnvironment() },
		"environment, no pane id":          func(d *detached) { d.dropFromRef("pane", "instance"); d.moveEnvironment() },
		"environment, old with no pane id": func(d *detached) { d.dropFromRef(append(firstRelease, "pane", "instance")...); d.moveEnvironment() },
		"runtime directory removed":        func(d *detached) { d.ok(os.RemoveAll(d.runtime)) },
		"runtime directory removed, no pane id": func(d *detached) {
			d.dropFromRef("pane", "instance")
			d.ok(os.RemoveAll(d.runtime))
		},
		"all of these": func(d *detached) {
			d.dropFromRef(firstRelease...)
			d.moveEnvironment()
			d.ok(os.RemoveAll(d.runtime))
		},
	} {
		for ending, end := range map[string]func(*detached){"stop": (*detached).stops, "seal": (*detached).seals} {
			t.Run(name+"/"+ending, func(t *testing.T) {
				onEach(t, multiplexers, func(s *site) {
					d := s.detach()
					change(d)
					s.ok(d.survivesGC())
					end(d)
				})
			})
		}
	}
}

func TestRemovedSocketEndsNothingButByStop(t *testing.T) {
	onEach(t, multiplexers, func(s *site) {
		d := s.detach()
		d.removeSocket()
		// Only tmux can be asked to make its socket again.
		s.is("gc", d.survivesGC(), map[string]error{"herdr": backend.ErrLost}[s.at.Backend])
		d.stops()
	})
}

func TestOpenPaneIsFollowedToItsEndAfterItsSocketIsRemoved(t *testing.T) {
	onEach(t, multiplexers, func(s *site) {
		b, dir := must(connectImpatiently(s.at))(s), s.TempDir()
		defer b.Close()
		pane := s.open(b, dir, "trap 'echo done' EXIT; "+gated)
		processes := s.hostsOf(must(pane.Info(s.ctx))(s).PID)
		s.removeSocket()
		waiting, cancel := context.WithTimeout(s.ctx, 2*ownerPatience)
		defer cancel()
		_, err := pane.Wait(waiting)
		s.is("Wait, while the program runs,", err, context.DeadlineExceeded)
		s.openGate(dir)
		if exit, text := must(pane.Wait(s.ctx))(s), must(pane.Snapshot(s.ctx))(s).Text(); exit != 7 || text != "ready\ndone" {
			s.Errorf("the program ended with %v, showing %q", exit, text)
		}
		s.ok(pane.Destroy(s.ctx))
		s.awaitEnd(processes)
	})
}

func TestSubprocessAgentOfALiveBackendEndsOnlyByStop(t *testing.T) {
	s := newSite(t, "subprocess")
	d := s.detach()
	s.is("gc", d.survivesGC(), backend.ErrLost)
	d.stops()
}

func TestAgentThatDiedIsClearedAwayUnderAnotherEnvironment(t *testing.T) {
	onEach(t, multiplexers, func(s *site) {
		d := s.detach()
		d.moveEnvironment()
		s.ok(proctree.End(s.ctx, d.processes[0].Tree(""), 0))
		s.ok(os.RemoveAll(s.runtime))
		for o := d.operator(); len(must(o.GC(s.ctx, 0))(s).Cleaned) == 0; {
			s.Log("the launcher has yet to see the exit")
		}
		s.awaitEnd(d.processes)
	})
}

func TestExitStatusSurvivesTheRuntimeDirectory(t *testing.T) {
	for name, reattach := range map[string]bool{"followed": false, "reattached": true} {
		t.Run(name, func(t *testing.T) {
			onEach(t, multiplexers, func(s *site) {
				b, dir := s.backend(), s.TempDir()
				pane := s.open(b, dir, gated)
				processes := s.hostsOf(must(pane.Info(s.ctx))(s).PID)
				s.ok(os.RemoveAll(s.runtime))
				if reattach {
					s.ok(b.Close())
					pane = must(s.backend().Attach(s.ctx, pane.Ref()))(s)
				}
				s.openGate(dir)
				if exit := must(pane.Wait(s.ctx))(s); exit != 7 {
					s.Errorf("Wait gave %v", exit)
				}
				s.ok(pane.Destroy(s.ctx))
				s.awaitEnd(processes)
			})
		})
	}
}
