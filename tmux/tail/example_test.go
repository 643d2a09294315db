package tail

import (
	"context"
	"fmt"
	"log"
)

func ExampleRing() {
	ring := NewRing(16)
	fmt.Fprint(ring, "\x1b[32mok\x1b[m\r\n")
	chunk, _ := ring.Since("")
	fmt.Printf("%q missed=%v\n", chunk.Text(), chunk.Missed)

	fmt.Fprint(ring, "more than this ring can hold")
	chunk, _ = ring.Since(chunk.Next)
	fmt.Printf("%q missed=%v\n", chunk.Text(), chunk.Missed)
	// Output:
	// "ok\n" missed=false
	// "is ring can hold" missed=true
}

// printer is a pane that never scrolls, so its screen is all that it has printed.
type printer struct{ *Ring }

func (p printer) Screen(context.Context) (string, Cursor, error) {
	chunk, err := p.Since("")
	return chunk.Text(), chunk.Next, err
}

func ExampleTable() {
	ctx, pane := context.Background(), printer{NewRing(0)}
	table := NewTable(SourceFunc(func(context.Context, string) (Feed, error) { return pane, nil }), TableOptions{})
	defer table.Close()

	fmt.Fprint(pane, "$ make\r\n")
	screen, cursor, err := table.Screen(ctx, "%0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprint(pane, "done\r\n")
	chunk, err := table.Wait(ctx, "%0", cursor)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q then %q\n", screen, chunk.Text())
	// Output: "$ make\n" then "done\n"
}
