package herdr_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
	"github.com/panekit/panekit/screen"
)

// framed waits for a screen that came from frames: only those show the cursor.
func (r *rig) framed(pane backend.Pane, text string) {
	r.Helper()
	r.until(pane, "a frame with "+text, func(s *screen.Snapshot) bool { return s.Cursor.Visible && strings.Contains(s.Text(), text) })
}

// script writes a program that can stand in for the herdr command.
func (r *rig) script(body string) string {
	path := filepath.Join(r.TempDir(), "herdr")
	r.ok(statefile.WriteScript(path, []byte("#!/bin/sh\n"+body+"\n")))
	return path
}

func TestBrokenStreamIsReportedAndReconnected(t *testing.T) {
	for _, fault := range []fakeherdr.Fault{fakeherdr.DropStreams, fakeherdr.SkipFrame} {
		t.Run(string(fault), func(t *testing.T) {
			r := newRig(t, fakeherdr.Options{Version: fakeherdr.V08}, herdr.Options{})
			pane := r.open("job", echo)
			r.framed(pane, "ready")
			_, cursor, err := pane.Position(r.ctx)
			r.ok(err)
			r.Inject(fault)
			r.ok(pane.Write(r.ctx, []byte("one\n")))
			// A lost frame shows only in the number of a later one.
			r.eventually("the break is noticed", func() bool {
				r.ok(pane.Write(r.ctx, []byte("\n")))
				brief, cancel := context.WithTimeout(r.ctx, 50*time.Millisecond)
				defer cancel()
				chunk, err := pane.Output(brief, cursor)
				if err == nil {
					cursor = chunk.Next
				}
				return chunk.Missed
			})
			r.echoes(pane, "two")
			r.framed(pane, strings.TrimSpace(r.Screen(pane.Ref().Pane)))
		})
	}
}

func TestScreenIsFollowedWhateverTheObserverDoes(t *testing.T) {
	for name, body := range map[string]string{
		"refuses":       "echo protocol mismatch >&2; exit 1",
		"floods stderr": "head -c 300000 /dev/zero >&2",
		"garbles":       `echo '{"type":"terminal.frame","seq":7,"full":false,"bytes":"eA=="}'; exec sleep 60`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, fakeherdr.Options{}, herdr.Options{})
			r.b = r.backend(herdr.Options{Binary: r.script(body)})
			pane := r.open("job", echo)
			r.echoes(pane, "word")
			if text := must(pane.Snapshot(r.ctx))(r).Text(); text != "ready\ngot word" {
				t.Errorf("the screen is %q", text)
			}
		})
	}
}

func TestScrollingBackDoesNotHideTheLiveScreen(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane := r.open("job", "seq 200; "+echo)
	scroll := r.Control(pane.Ref().Instance, must(pane.Info(r.ctx))(r).Size)
	scroll(100)
	r.eventually("the pane is scrolled back", func() bool { return r.Pane(pane.Ref().Pane).Scroll.Back > 0 })
	r.ok(pane.Write(r.ctx, []byte("below\n")))
	r.until(pane, "the new line", func(s *screen.Snapshot) bool {
		if !strings.Contains(s.Text(), "ready") {
			t.Errorf("a snapshot shows history:\n%s", s.Text())
		}
		return strings.Contains(s.Text(), "got below")
	})
	if r.Pane(pane.Ref().Pane).Scroll.Back == 0 {
		t.Error("the person's view was moved")
	}
	scroll(-1000)
	r.framed(pane, "got below")
}

func TestPersonsResizeReachesInfoAndSnapshot(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{Recheck: 50 * time.Millisecond})
	pane := r.open("job", echo)
	size := screen.Size{Cols: 150, Rows: 50}
	r.Control(pane.Ref().Instance, size)
	r.until(pane, "the new size", func(s *screen.Snapshot) bool { return s.Size == size })
	if got := must(pane.Info(r.ctx))(r).Size; got != size {
		t.Errorf("Info.Size = %v, want %v", got, size)
	}
	r.echoes(pane, strings.Repeat("w", 140))
}

func TestTitleAloneWakesAReader(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane := r.open("job", `stty -echo; echo ready; while read -r title; do printf '\033]0;%s\007' "$title"; done`)
	for _, title := range []string{"◐ task", "✳ task"} {
		r.ok(pane.Write(r.ctx, []byte(title+"\n")))
		r.until(pane, title, func(s *screen.Snapshot) bool { return s.Title == title })
	}
}

func TestModesAreNeverGuessed(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane := r.open("job", `printf '\033[?2004h'; `+echo)
	if mode := must(pane.Snapshot(r.ctx))(r).Paste; mode != screen.ModeUnknown {
		t.Errorf("the paste mode is %v, want unknown", mode)
	}
}

func TestAgentIsRecognisedBehindTheLauncherAndItsStatusFollowed(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{Recheck: 50 * time.Millisecond})
	spec := r.spec("job", "read -r line")
	spec.Kind = "claude"
	pane := must(r.b.Open(r.ctx, spec))(r)
	id, watcher := pane.Ref().Pane, pane.(backend.AgentWatcher)
	r.eventually("herdr knows the agent", func() bool { return r.Pane(id).Agent == "claude" })

	status := backend.AgentUnknown
	for _, want := range []backend.AgentStatus{backend.AgentWorking, backend.AgentBlocked, backend.AgentIdle} {
		r.Call("pane.report_agent", map[string]any{"pane_id": id, "source": "custom:test", "agent": "claude", "state": want}, nil)
		for status != want {
			status = must(watcher.AgentStatus(r.ctx, status))(r)
		}
	}
	brief, cancel := context.WithTimeout(r.ctx, 100*time.Millisecond)
	defer cancel()
	r.is("AgentStatus with no change", errOf(watcher.AgentStatus(brief, status)), context.DeadlineExceeded)
	r.ok(pane.Keys(r.ctx, backend.Enter))
	must(pane.Wait(r.ctx))(r)
	r.is("AgentStatus after the exit", errOf(watcher.AgentStatus(r.ctx, status)), backend.ErrExited)
}

func TestObserverIsReplacedWhenKilledAndEndsWithItsHandle(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	r.b = r.backend(herdr.Options{Binary: r.script(fmt.Sprintf(`echo $$ >>'%s/starts'; exec '%s' "$@"`, r.dir, r.Binary))})
	pane := r.open("job", echo)
	r.framed(pane, "ready")
	var pid int
	pids := strings.Fields(r.read("starts"))
	must(fmt.Sscan(pids[len(pids)-1], &pid))(r)
	r.ok(must(os.FindProcess(pid))(r).Signal(syscall.SIGKILL))
	r.echoes(pane, "again")
	r.framed(pane, "got again")
	if n := r.running(); n != 1 {
		t.Errorf("%d observers run, want 1", n)
	}
	r.ok(pane.Detach())
	if n := r.running(); n != 0 {
		t.Errorf("%d observers run after Detach", n)
	}
}

func TestPaneCanBeReadAndDestroyedWithNoHerdrProgram(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	ref := r.open("job", echo).Ref()
	pane := must(r.backend(herdr.Options{Binary: filepath.Join(r.dir, "missing")}).Attach(r.ctx, ref))(r)
	r.echoes(pane, "word")
	r.ok(pane.Destroy(r.ctx))
	r.leftNothing()
}
