package screen_test

import (
	"fmt"
	"log"

	"github.com/panekit/panekit/screen"
)

func ExampleScreen() {
	s, err := screen.New(screen.Size{Cols: 40, Rows: 5}, screen.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprint(s, "Thinking...\r\x1b[KDone.\r\n> \x1b[2mAsk anything\x1b[m\x1b]7501;state=idle\a")

	snap := s.Snapshot()
	fmt.Println(snap.Text())
	hint := snap.Styles[1][0]
	fmt.Printf("%q is dim: %v\n", snap.Lines[1][hint.Start:hint.End], hint.Style.Attrs&screen.Dim != 0)
	fmt.Println("state:", snap.Status.State)
	// Output:
	// Done.
	// > Ask anything
	// "Ask anything" is dim: true
	// state: idle
}

func ExampleScreen_Resize() {
	s, err := screen.New(screen.Size{Cols: 40, Rows: 5}, screen.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprint(s, "The tests pass, but one is slow.")
	if err := s.Resize(screen.Size{Cols: 20, Rows: 5}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Snapshot().Text())
	// Output:
	// The tests pass, but
	// one is slow.
}
