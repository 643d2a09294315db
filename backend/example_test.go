package backend_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/subprocess"
	"github.com/panekit/panekit/tmux/tail"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Opening a name that is alive starts nothing, on any backend.
func ExampleBackend() {
	ctx := context.Background()
	var b backend.Backend = must(subprocess.New(subprocess.Options{})) // or tmux.New, or herdr.New
	defer b.Close()

	spec := backend.Spec{Name: "cat", Argv: []string{"cat"}}
	first, second := must(b.Open(ctx, spec)), must(b.Open(ctx, spec))
	fmt.Println(first.Ref() == second.Ref(), len(must(b.List(ctx))))

	if err := first.Destroy(ctx); err != nil {
		log.Fatal(err)
	}
	_, err := b.Attach(ctx, second.Ref())
	fmt.Println(errors.Is(err, backend.ErrGone))
	// Output:
	// true 1
	// true
}

// An error that matches ErrNotSent says that none of the input arrived.
func ExamplePane() {
	ctx := context.Background()
	b := must(subprocess.New(subprocess.Options{}))
	defer b.Close()
	pane := must(b.Open(ctx, backend.Spec{Name: "quit", Argv: []string{"sh", "-c", `read status; exit "$status"`}}))

	if err := pane.Keys(ctx, "3", backend.Enter); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(pane.Wait(ctx)))
	fmt.Println(errors.Is(pane.Paste(ctx, "too late"), backend.ErrNotSent))
	// Output:
	// exit status 3
	// true
}

// A reader waits for the screen by its Seq, and for output by a cursor.
func ExampleObserver() {
	ctx := context.Background()
	b := must(subprocess.New(subprocess.Options{}))
	defer b.Close()
	var pane backend.Observer = must(b.Open(ctx, backend.Spec{Name: "count", Argv: []string{"printf", `one\rtwo\n`}}))

	snap := must(pane.Snapshot(ctx))
	for !strings.Contains(snap.Text(), "two") {
		snap = must(pane.Changed(ctx, snap.Seq))
	}
	fmt.Println("on screen:", snap.Text())

	for chunk := (tail.Chunk{}); !chunk.Closed; {
		chunk = must(pane.Output(ctx, chunk.Next))
		fmt.Print(chunk.Text())
	}
	// Output:
	// on screen: two
	// one
	// two
}
