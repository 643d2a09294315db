package ptyproc

import (
	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/proctree"
)

// A Proc is a program on a [Terminal], which reaps it.
type Proc struct {
	*proctree.Child
	term *Terminal

	exit   backend.Exit // set before exited is closed
	exited chan struct{}
	done   chan struct{}

	writing await.Mutex
	line    int // under writing: bytes typed in line mode since a line ended
}

// Done is closed once the program has exited and all its output has been written.
func (p *Proc) Done() <-chan struct{} { return p.done }

// Exit returns the program's status, or false if it still runs.
func (p *Proc) Exit() (backend.Exit, bool) {
	select {
	case <-p.exited:
		return p.exit, true
	default:
		return backend.ExitUnknown, false
	}
}

func (p *Proc) hasExited() bool {
	_, exited := p.Exit()
	return exited
}
