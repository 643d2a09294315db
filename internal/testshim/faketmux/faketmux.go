// Package faketmux is a small tmux for machines that have none: a client, a server
// with real terminals, control mode, and the commands that package tmux sends.
//
//	func TestMain(m *testing.M) { faketmux.Main(); m.Run() }
//
//	binary, err := faketmux.Install(t.TempDir())
//
// It copies tmux 3.3a's traps. Blocks are not escaped, an empty line detaches, a
// missing target does not fail display-message, copy mode swallows keys and a
// paste's brackets, synchronised panes share keys, and a paste into a dead pane
// crashes the server. It has no terminal client, and no hooks.
//
// Commands of its own bring about what real tmux does rarely:
//
//	fake-chunk N      cut output every N bytes, inside characters too
//	fake-forge        start each capture with the lines that would end its block
//	fake-overdue N    expand the Nth format from now to nothing, as a starved tmux 3.7 does
//	fake-overtake     hold each answer back until output has passed it, or for 50 ms
//	fake-pause -t %N  pause a pane, as for a client that lags
//	fake-stall        keep the next answer back until there is another
//	fake-hang         stop answering control clients, until fake-resume
//	fake-hold         kill panes without hanging up, as when a child just forked holds their terminals
//	fake-die WORD     die on the next command named WORD, after running it
package faketmux

import (
	"cmp"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Version is what the fake calls itself.
const Version = "3.3a"

const name = "tmux"

// Install makes dir/tmux run the fake, and returns that path. It is this test
// binary under another name, so TestMain must call [Main].
func Install(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, name)
	return binary, os.Symlink(self, binary)
}

// Is reports whether [Install] made binary.
func Is(binary string) bool {
	self, _ := os.Executable()
	target, err := os.Readlink(binary)
	return err == nil && target == self
}

// Main acts as tmux and exits, if the binary was run under that name.
func Main() {
	if filepath.Base(os.Args[0]) != name {
		return
	}
	status := 0
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	// Under the race detector os.Exit takes a second.
	syscall.Exit(status)
}

// A greeting is a client's first message. A control client's lines follow it.
type greeting struct {
	Args    []string
	Control bool
}

// A result is the answer to a plain client.
type result struct{ Out, Err string }

func run(args []string) error {
	flags := flag.NewFlagSet(name, flag.ContinueOnError)
	socket := flags.String("S", "", "socket")
	control := flags.Bool("C", false, "control mode")
	noStart := flags.Bool("N", false, "start no server")
	serving := flags.Bool("D", false, "be the server, on descriptor 3")
	version := flags.Bool("V", false, "print the version")
	flags.Bool("u", false, "UTF-8")
	flags.String("f", "", "configuration, which is not read")
	switch err := flags.Parse(args); {
	case err != nil:
		return err
	case *version:
		_, err := fmt.Println(name, Version)
		return err
	case *socket == "":
		return errors.New("the fake has no default socket: pass -S")
	case *serving:
		return serve(*socket)
	}

	conn, err := net.Dial("unix", *socket)
	if err != nil && !*noStart && startsServer(flags.Args()) {
		conn, err = startServer(*socket)
	}
	if err != nil {
		return fmt.Errorf("no server running on %s", *socket)
	}
	if err := gob.NewEncoder(conn).Encode(greeting{flags.Args(), *control}); err != nil {
		return errExited
	}
	if *control {
		go func() {
			_, _ = io.Copy(conn, os.Stdin)
			_, _ = io.WriteString(conn, "\n")
		}()
		_, err := io.Copy(os.Stdout, conn)
		return err
	}
	var r result
	if gob.NewDecoder(conn).Decode(&r) != nil {
		return errExited
	}
	if fmt.Print(r.Out); r.Err != "" {
		return errors.New(r.Err)
	}
	return nil
}

var errExited = errors.New("server exited unexpectedly")

func startsServer(args []string) bool {
	for _, words := range splitCommands(args) {
		if words[0] == "new-session" {
			return true
		}
	}
	return false
}

func startServer(socket string) (net.Conn, error) {
	_ = os.Remove(socket)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	file, fileErr := listener.File()
	self, selfErr := os.Executable()
	conn, dialErr := net.Dial("unix", socket)
	if err := cmp.Or(fileErr, selfErr, dialErr); err != nil {
		return nil, err
	}
	defer file.Close()
	server := &exec.Cmd{
		Path: self, Args: []string{name, "-S", socket, "-D"}, Dir: "/",
		ExtraFiles: []*os.File{file}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	return conn, server.Start()
}
