package faketmux

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

type client struct {
	session *session
	paused  map[*pane]bool
	out     *queue
	// late holds answers that a fault keeps back.
	late []byte
}

func (s *server) detach(c *client) {
	c.out.add([]byte("%exit\n"))
	s.clients = slices.DeleteFunc(s.clients, func(other *client) bool { return other == c })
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

func refreshClient(c *call) ([]string, error) {
	id, state, _ := strings.Cut(c.flags['A'], ":")
	t, err := c.find(id)
	if err != nil || c.client == nil || c.client.paused[t.pane] == (state == "pause") {
		return nil, nil
	}
	c.client.paused[t.pane] = state == "pause"
	return []string{"%" + state + " " + id}, nil
}
