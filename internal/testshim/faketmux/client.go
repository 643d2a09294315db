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
	"syscall"
)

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
