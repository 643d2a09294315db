package herdr_test

import (
	"context"
	"fmt"
	"log"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
)

// This runs a build beside the caller when there is one, and else in a workspace of its own.
func ExampleBackend() {
	ctx := context.Background()
	b, err := herdr.New(herdr.Options{Owner: "builds"})
	if err != nil {
		log.Fatal(err)
	}
	defer b.Close()

	spec := backend.Spec{Name: "build", Argv: []string{"echo", "built"}, Label: "build"}
	if herdr.Inside(ctx) {
		spec.Placement = backend.Beside
	}
	pane, err := b.Open(ctx, spec)
	if err != nil {
		log.Fatal(err)
	}
	defer pane.Destroy(ctx) //nolint:errcheck // A close that fails is finished by the next Open or List.
	exit, err := pane.Wait(ctx)
	if err != nil {
		log.Fatal(err)
	}
	last, err := pane.Snapshot(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(last.Text(), exit == 0)
}

func ExampleBackend_Address() {
	b, err := herdr.New(herdr.Options{Owner: "builds", Socket: "/run/herdr.sock"})
	if err != nil {
		log.Fatal(err)
	}
	defer b.Close()
	at := b.Address()
	fmt.Println(at.Backend, at.Owner, at.Socket)
	// Output: herdr builds /run/herdr.sock
}
