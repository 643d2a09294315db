package tmux_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/tmux"
)

// A pane outlives its backend, and the same owner finds it again by its name.
func ExampleBackend() {
	ctx := context.Background()
	spec := backend.Spec{Name: "greeter", Argv: []string{"sh", "-c", `read name; echo "hello, $name"`}}

	first, err := tmux.New(tmux.Options{Owner: "example"})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := first.Open(ctx, spec); err != nil {
		log.Fatal(err)
	}
	first.Close()

	second, err := tmux.New(tmux.Options{Owner: "example"})
	if err != nil {
		log.Fatal(err)
	}
	defer second.Close()
	pane, err := second.Open(ctx, spec)
	if err != nil {
		log.Fatal(err)
	}
	if err := pane.Paste(ctx, "world\n"); err != nil {
		log.Fatal(err)
	}
	exit, err := pane.Wait(ctx)
	if err != nil {
		log.Fatal(err)
	}
	snap, err := pane.Snapshot(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if err := pane.Destroy(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(snap.Lines[1])
	fmt.Println(exit)
	// Output:
	// hello, world
	// exit status 0
}

// In a tmux pane this gives the socket for [tmux.Options], with which a worker can go beside its caller.
func ExampleEnclosingSocket() {
	socket, err := tmux.EnclosingSocket()
	if errors.Is(err, tmux.ErrOutside) {
		fmt.Println("not in tmux, so panes go to a private server")
	} else if err != nil {
		log.Fatal(err)
	}
	b, err := tmux.New(tmux.Options{Socket: socket})
	if err != nil {
		log.Fatal(err)
	}
	defer b.Close()
	// Output: not in tmux, so panes go to a private server
}
