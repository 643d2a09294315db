package faketmux

import (
	"bufio"
	"encoding/gob"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A server does one thing at a time, under mu, as tmux does.
type server struct {
	socket  string
	started int64

	mu       sync.Mutex
	sessions []*session
	clients  []*client
	buffers  map[string][]byte
	options  options
	// next holds the next id of each kind, and the number of the next block.
	next    map[byte]int
	notices []notice
	faults  faults
}

// A notice goes to control clients once the present line has run.
type notice struct {
	window *window
	text   string
}

func serve(socket string) error {
	file := os.NewFile(3, socket)
	listener, err := net.FileListener(file)
	_ = file.Close()
	s := &server{
		socket: socket, started: time.Now().Unix(), buffers: map[string][]byte{}, next: map[byte]int{},
		options: options{"window-size": "latest", "command-alias": "split-pane=split-window"},
	}
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			go s.attend(conn)
		}
	}
	return err
}

func (s *server) id(kind byte) string {
	s.next[kind]++
	return fmt.Sprintf("%c%d", kind, s.next[kind]-1)
}

func (s *server) attend(conn net.Conn) {
	defer conn.Close()
	in := bufio.NewReader(conn)
	var hello greeting
	if gob.NewDecoder(in).Decode(&hello) != nil {
		return
	}
	if !hello.Control {
		s.step(func() { _ = gob.NewEncoder(conn).Encode(s.runPlain(splitCommands(hello.Args))) })
		return
	}
	c := &client{paused: map[*pane]bool{}, out: &queue{to: conn}}
	s.step(func() {
		s.clients = append(s.clients, c)
		s.runControl(c, splitCommands(hello.Args), 0)
		if c.session == nil {
			s.detach(c)
		} else {
			s.say(c, fmt.Sprintf("%%session-changed %s %s\n", c.session.id, c.session.name))
		}
	})
	for {
		line, err := in.ReadString('\n')
		s.faults.hang.RLock()
		s.faults.hang.RUnlock() //nolint:staticcheck // it only waits for fake-resume
		if err != nil || line == "\n" {
			s.step(func() { s.detach(c) })
			return
		}
		s.step(func() { s.runControl(c, parseLine(strings.TrimSuffix(line, "\n")), 1) })
	}
}

// step makes one change, and then does what tmux does at the end of a turn of its loop.
func (s *server) step(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	for _, n := range s.notices {
		for _, c := range s.clients {
			if slices.Contains(c.session.windows, n.window) {
				s.say(c, "%"+n.text+" "+n.window.id+"\n")
			} else if n.text == "window-close" {
				s.say(c, "%unlinked-window-close "+n.window.id+"\n")
			}
		}
	}
	s.notices = nil
	if len(s.sessions) == 0 {
		syscall.Exit(0)
	}
}

func (s *server) runPlain(commands [][]string) (r result) {
	for _, words := range commands {
		lines, err := s.run(nil, words, "")
		if err != nil {
			r.Err = err.Error()
			break
		}
		for _, line := range lines {
			r.Out += line + "\n"
		}
	}
	return r
}
