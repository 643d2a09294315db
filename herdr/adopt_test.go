package herdr_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

// adoptScript has a person's shell run command, in which ./agent is an echo script
// that quits at end of file, and adopts the pane.
func (r *rig) adoptScript(command string) (backend.Pane, string) {
	r.Helper()
	r.ok(os.WriteFile(filepath.Join(r.dir, "agent"), []byte(echo), 0o600))
	id := r.Run()
	r.Type(id, "cd '"+r.dir+"'; "+command+"\n")
	r.eventually("the agent runs", func() bool { return strings.Contains(r.Screen(id), "ready") })
	pane := must(r.b.Adopt(r.ctx, id))(r)
	r.echoes(pane, "hello")
	return pane, id
}

// shellRanNothing has the shell finish a command, and asserts that it never ran "touch ran".
func (r *rig) shellRanNothing(id string) {
	r.Helper()
	r.Type(id, "echo x >last\n")
	r.eventually("the shell has caught up", func() bool { return r.read("last") != "" })
	if _, err := os.Stat(filepath.Join(r.dir, "ran")); err == nil {
		r.Error("the shell ran our input")
	}
}

func TestAdoptedAgentThatQuitToAShellGetsNoInput(t *testing.T) {
	for name, command := range map[string]string{
		"a job of the shell": "sh agent; echo sh''ell",
		"under a wrapper":    `sh -c 'sh agent; PS1=sh""ell sh -i; :'`,
		"in its place":       `exec sh -c '. ./agent; PS1=sh""ell exec sh'`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, fakeherdr.Options{}, herdr.Options{})
			pane, id := r.adoptScript(command)
			r.ok(pane.Paste(r.ctx, ""))
			r.ok(pane.Keys(r.ctx, "C-d"))
			r.eventually("the shell is back", func() bool { return strings.Contains(r.Screen(id), "\nshell") })

			r.is("Paste", pane.Paste(r.ctx, "touch ran\n"), backend.ErrExited, backend.ErrNotSent)
			if exit := must(pane.Wait(r.ctx))(r); exit != backend.ExitUnknown {
				t.Errorf("Wait = %v, want no status", exit)
			}
			r.lives(pane, backend.Dead)
			for _, again := range []backend.Pane{must(r.b.Attach(r.ctx, pane.Ref()))(r), must(r.b.Adopt(r.ctx, id))(r)} {
				r.is("Write on a new handle", again.Write(r.ctx, []byte("touch ran\n")), backend.ErrExited, backend.ErrNotSent)
			}
			r.shellRanNothing(id)
		})
	}
}

func TestSuspendedAdoptedAgentGetsNoInputUntilItIsBack(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane, id := r.adoptScript("sh agent")
	r.Type(id, "\x1a")
	r.eventually("the agent has left the foreground", func() bool { return pane.Liveness(r.ctx).State == backend.Unknown })
	r.is("Paste", pane.Paste(r.ctx, "touch ran\n"), backend.ErrNotSent)
	r.shellRanNothing(id)

	r.Type(id, "fg\n")
	r.eventually("the agent is back", func() bool { return pane.Liveness(r.ctx).State == backend.Alive })
	r.echoes(pane, "again")
}

func TestAdoptNeedsAnExactID(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	r.Run()
	for target, want := range map[string]error{"": backend.ErrInvalid, "1": backend.ErrInvalid, "1-1": backend.ErrInvalid, "w1:p9": backend.ErrGone} {
		r.is("Adopt of "+target, errOf(r.b.Adopt(r.ctx, target)), want)
	}
}
