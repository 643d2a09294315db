// Actor is the program in the benchmark's panes. It is apart from the benchmark so
// that it starts quickly. With the arguments of a [backendtest.Agent] it is that
// agent. With one number it is an agent at work that, after an Enter, prints so many
// bytes a second and counts them in its footer.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/internal/bench/sample"
)

const (
	frame    = 100 * time.Millisecond
	eraseBox = "\x1b[4F\x1b[J"
)

func main() {
	backendtest.Main()
	rate, err := strconv.ParseFloat(os.Args[len(os.Args)-1], 64)
	fmt.Print(sample.InputBox("esc to interrupt"))
	if err == nil {
		_, err = fmt.Scanln()
	}
	began, printed := time.Now(), 0
	for tick := time.Tick(frame); err == nil; <-tick {
		box := sample.InputBox(fmt.Sprint("esc to interrupt · printed ", printed))
		// What a stall has cost is not made up in one flood: the count shows it.
		due := min(int((time.Since(began)+frame).Seconds()*rate)-printed, int(2*frame.Seconds()*rate))
		output := eraseBox + sample.Lines("  "+sample.ColouredLog, due-len(box)) + box
		printed += len(output)
		_, err = os.Stdout.WriteString(output)
	}
	log.Fatal(err)
}
