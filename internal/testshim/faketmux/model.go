package faketmux

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/ptyproc"
	"github.com/panekit/panekit/screen"
)

type options map[string]string

type session struct {
	id, name string
	windows  []*window
	options  options
}

type window struct {
	id, name string
	panes    []*pane
}

type pane struct {
	id        string
	window    *window
	options   options
	left, top int
	size      screen.Size
	term      *ptyproc.Terminal
	proc      *ptyproc.Proc
	screen    *screen.Screen
	input     *queue
	// path is what OSC 7 last gave, and recent the output in which another may have begun.
	path   string
	recent []byte

	dead, inMode, inputOff bool
}

func (s *server) option(name string, local options) string {
	return cmp.Or(local[name], s.options[name])
}

func (s *server) spawn(in *session, argv []string, size screen.Size) (p *pane, err error) {
	if len(argv) < 2 {
		argv = []string{"/bin/sh", "-c", cmp.Or(strings.Join(argv, ""), "exec /bin/sh")}
	}
	path, err := execspec.LookPath(argv[0], os.Getenv("PATH"))
	if err != nil {
		return nil, err
	}
	p = &pane{id: s.id('%'), options: options{}, size: size}
	p.input = &queue{to: writerFunc(func(data []byte) { _, _ = p.proc.Write(context.Background(), data) })}
	if p.screen, err = screen.New(size, screen.Options{Reply: p.input.add}); err != nil {
		return nil, err
	}
	if p.term, err = ptyproc.Open(size); err != nil {
		return nil, err
	}
	tmux := fmt.Sprintf("TMUX=%s,%d,%s", s.socket, os.Getpid(), in.id[1:])
	cmd := execspec.Command{Path: path, Argv: argv, Dir: "/", Env: []string{"TERM=tmux-256color", tmux, "TMUX_PANE=" + p.id}}
	p.proc, err = p.term.Start(cmd.WithDefaults(os.Environ()...), writerFunc(func(data []byte) {
		s.step(func() {
			p.draw(data)
			s.broadcast(p, data)
		})
	}))
	if err != nil {
		p.term.Close()
		return nil, err
	}
	go func() {
		<-p.proc.Done()
		s.step(func() {
			if p.dead = true; s.option("remain-on-exit", p.options) != "on" {
				s.killPane(p)
			}
		})
	}()
	return p, nil
}

func (s *server) killPane(p *pane) {
	// Closing the terminal hangs up on the program, which may ignore that.
	if !s.faults.hold {
		_ = p.term.Master().Close()
	}
	s.takeOut(p)
}

func (s *server) sessionsOf(w *window) []*session {
	return slices.DeleteFunc(slices.Clone(s.sessions), func(in *session) bool { return !slices.Contains(in.windows, w) })
}

func (s *server) unlink(from *session, w *window) {
	at := slices.Index(from.windows, w)
	if at < 0 {
		return
	}
	from.windows = slices.Delete(from.windows, at, at+1)
	s.notices = append(s.notices, notice{w, "window-close"})
	if len(s.sessionsOf(w)) == 0 {
		for _, p := range slices.Clone(w.panes) {
			s.killPane(p)
		}
	}
	if len(from.windows) > 0 {
		return
	}
	s.sessions = slices.DeleteFunc(s.sessions, func(other *session) bool { return other == from })
	for _, c := range slices.Clone(s.clients) {
		if c.session == from {
			s.detach(c)
		}
	}
}

func (s *server) killSession(session *session) {
	for len(session.windows) > 0 {
		s.unlink(session, session.windows[0])
	}
}
