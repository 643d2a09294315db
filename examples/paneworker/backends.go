package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/subprocess"
	"github.com/panekit/panekit/tmux"
)

// hosting holds the flags that say where panes go.
type hosting struct {
	name, tmuxSocket string
	beside           bool
}

func (h *hosting) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&h.name, "backend", "auto", "`NAME` of the backend: subprocess, tmux, herdr, or auto for the one that we run in")
	cmd.Flags().BoolVar(&h.beside, "beside", false, "split the caller's own tmux or herdr pane")
	cmd.Flags().StringVar(&h.tmuxSocket, "tmux-socket", "", "use the tmux server at `PATH` instead of a private one")
	complete(cmd, "backend", "auto", "subprocess", "tmux", "herdr")
}

// address settles which backend the flags mean.
func (h *hosting) address(ctx context.Context, owner string) (backend.Address, error) {
	at := backend.Address{Backend: strings.ToLower(h.name), Owner: owner, Socket: h.tmuxSocket}
	enclosing, outside := tmux.EnclosingSocket()
	if at.Backend == "auto" {
		switch {
		case h.tmuxSocket == "" && herdr.Inside(ctx):
			at.Backend = "herdr"
		case h.tmuxSocket != "" || outside == nil:
			at.Backend = "tmux"
		default:
			at.Backend = "subprocess"
		}
	}
	switch {
	case h.tmuxSocket != "" && at.Backend != "tmux":
		return at, usage("--tmux-socket needs the tmux backend")
	case h.beside && (at.Backend == "subprocess" || at.Backend == "tmux" && outside != nil):
		return at, usage("--beside splits the pane that we run in; run it inside tmux or herdr, on that backend")
	case h.beside && at.Backend == "tmux" && at.Socket == "":
		at.Socket = enclosing
	}
	return at, nil
}

func connect(at backend.Address) (backend.Backend, error) {
	switch at.Backend {
	case "subprocess":
		return subprocess.New(subprocess.Options{})
	case "tmux":
		return tmux.New(tmux.Options{Owner: at.Owner, Socket: at.Socket})
	case "herdr":
		return herdr.New(herdr.Options{Owner: at.Owner, Socket: at.Socket})
	}
	return nil, usage("no backend is named %q; use auto, subprocess, tmux or herdr", at.Backend)
}

func (c *cli) options() worker.Options { return worker.Options{StateDir: c.stateDir, Connect: connect} }

// withWorker calls f with a worker on the backend at an address.
func (c *cli) withWorker(at backend.Address, f func(backend.Backend, *worker.Worker) error) error {
	b, err := connect(at)
	if err != nil {
		return err
	}
	defer b.Close()
	w, err := worker.New(b, c.options())
	if err != nil {
		return err
	}
	defer w.Close()
	return f(b, w)
}

// place says where a task's pane goes, and refuses what its backend cannot do.
func (h *hosting) place(t *worker.Task, at backend.Address) error {
	if h.beside {
		t.Placement = backend.Beside
	}
	if t.Keep && at.Backend == "subprocess" {
		return usage("a subprocess pane ends with paneworker, so it cannot be kept; use --backend tmux or herdr")
	}
	return nil
}
