package faketmux

import (
	"bufio"
	"encoding/gob"
	"fmt"
	"io"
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

type client struct {
	session *session
	paused  map[*pane]bool
	out     *queue
	// late holds answers that a fault keeps back.
	late []byte
}

// A queue writes in order, and never makes the server wait.
type queue struct {
	mu      sync.Mutex
	to      io.Writer
	waiting []byte
	busy    bool
}

func (q *queue) add(data []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, data...)
	if q.busy {
		return
	}
	q.busy = true
	go func() {
		for {
			q.mu.Lock()
			data := q.waiting
			q.waiting, q.busy = nil, len(data) > 0
			q.mu.Unlock()
			if len(data) == 0 {
				return
			}
			_, _ = q.to.Write(data)
		}
	}()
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

func (s *server) detach(c *client) {
	c.out.add([]byte("%exit\n"))
	s.clients = slices.DeleteFunc(s.clients, func(other *client) bool { return other == c })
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

func (s *server) runControl(c *client, commands [][]string, flag int) {
	var answer strings.Builder
	for _, words := range commands {
		s.next['#']++
		guard := fmt.Sprintf("%d %d %d", time.Now().Unix(), s.next['#'], flag)
		lines, err := s.run(c, words, guard)
		end := "%end "
		if err != nil {
			lines, end = []string{err.Error()}, "%error "
		}
		answer.WriteString(strings.Join(slices.Concat([]string{"%begin " + guard}, lines, []string{end + guard + "\n"}), "\n"))
		if err != nil {
			break
		}
	}
	s.say(c, answer.String())
}

// say sends whole lines that are not a pane's output.
func (s *server) say(c *client, text string) {
	first := c.late == nil
	c.late = append(c.late, text...)
	switch {
	case s.faults.stall:
		s.faults.stall = false
	case !s.faults.overtake:
		c.catchUp()
	case first:
		time.AfterFunc(50*time.Millisecond, func() { s.step(c.catchUp) })
	}
}

func (c *client) catchUp() {
	c.out.add(c.late)
	c.late = nil
}

// broadcast sends a pane's output to the clients whose session has its window.
func (s *server) broadcast(p *pane, data []byte) {
	var lines []byte
	for chunk := range slices.Chunk(data, s.faults.chunkSize()) {
		lines = fmt.Appendf(lines, "%%extended-output %s 0 : ", p.id)
		for _, c := range chunk {
			if c < ' ' || c == '\\' {
				lines = append(lines, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
			} else {
				lines = append(lines, c)
			}
		}
		lines = append(lines, '\n')
	}
	for _, c := range s.clients {
		if !c.paused[p] && slices.Contains(c.session.windows, p.window) {
			c.out.add(lines)
			c.catchUp()
		}
	}
}
