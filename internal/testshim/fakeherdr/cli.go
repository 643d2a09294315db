package fakeherdr

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
)

const mainFlag = "-fakeherdr"

var errUsage = errors.New("unknown command")

// Main lets the test binary serve as the fake's program. Call it first in TestMain.
// Run as a [Herdr.Binary] it does that job and exits; otherwise it does nothing.
func Main() {
	if len(os.Args) < 3 || os.Args[1] != mainFlag {
		return
	}
	var s settings
	err := json.Unmarshal([]byte(os.Args[2]), &s)
	if err == nil {
		err = s.run(os.Args[3:])
	}
	status := 0
	if err != nil {
		fmt.Fprintln(os.Stderr, "herdr:", err)
		if status = 1; errors.Is(err, errUsage) {
			status = 2
		}
	}
	// os.Exit(0) lingers for a second in a binary built with -race.
	syscall.Exit(status)
}

func (s settings) run(args []string) error {
	verb := func(words string, operands int) bool {
		want := strings.Fields(words)
		return len(args) >= len(want)+operands && slices.Equal(args[:len(want)], want)
	}
	switch {
	case verb("--version", 0):
		_, err := fmt.Println("herdr", s.Version)
		return err
	case verb("server", 0):
		return serve(s)
	case verb("terminal session observe", 1), verb("terminal session control", 1):
		return s.stream(hello{Terminal: args[3], Control: args[2] == "control"}, args[4:])
	}
	return fmt.Errorf("%w %q", errUsage, args)
}

// stream copies a terminal's frames to stdout. Like the real one, it does not notice
// that nobody reads them until it has another to write.
func (s settings) stream(h hello, args []string) error {
	flags := flag.NewFlagSet("session", flag.ContinueOnError)
	flags.IntVar(&h.Size.Cols, "cols", 120, "")
	flags.IntVar(&h.Size.Rows, "rows", 40, "")
	if err := flags.Parse(args); err != nil {
		return errUsage
	}
	conn, err := net.Dial("unix", s.frames())
	if err != nil {
		return err
	}
	if err := json.NewEncoder(conn).Encode(h); err != nil {
		return err
	}
	if h.Control {
		go func() { _, _ = io.Copy(conn, os.Stdin) }()
	}
	_, err = io.Copy(os.Stdout, conn)
	return err
}
