package tmux_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/tmux"
)

func TestMain(m *testing.M) {
	backendtest.Main()
	if len(os.Args) > 2 && os.Args[1] == helperFlag {
		if err := runHelper(os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	status := tmuxtest.Run(m)
	if err := goleak.Find(); err != nil && status == 0 {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func TestConformance(t *testing.T) {
	tmuxtest.Each(t, func(t *testing.T, tm tmuxtest.Tmux) {
		backendtest.Run(t, backendtest.Config{
			New: func(t *testing.T) backend.Backend { return newBackend(t, tm, tmux.Options{}) },
			Reopen: func(t *testing.T, at backend.Address) backend.Backend {
				return newBackend(t, tm, tmux.Options{Owner: at.Owner, Socket: at.Socket})
			},
			NewBeside: func(t *testing.T) backend.Backend {
				b, _, _ := inPane(t, tm, 200, 70)
				return b
			},
			PersonsPane: func(t *testing.T, b backend.Backend, argv []string) string {
				return serverOf(t, tm, b).Pane(t, argv...)
			},
			KillServer: func(t *testing.T, b backend.Backend) {
				check(t, syscall.Kill(serverOf(t, tm, b).PID(t), syscall.SIGKILL))
			},
		})
	})
}
