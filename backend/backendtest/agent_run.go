package backendtest

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/panekit/panekit/backend"
)

// A session is one run of an agent. One goroutine owns it: the others send it funcs to run.
type session struct {
	Agent
	p        *Process
	ctx      context.Context
	waiters  sync.WaitGroup
	events   chan func()
	headless bool
	stubborn bool

	phase  phase
	script []Step
	// giveUp is not nil while the script waits.
	giveUp context.CancelFunc
	dialog *Dialog
	queue  []job
	turn   int
	began  time.Time

	editor
	display
	teller

	// The session is over once one of these is set.
	exit    *backend.Exit
	restart *Agent
}

func (a Agent) run(ctx context.Context, p *Process) backend.Exit {
	headless := slices.Contains(p.Args, "-p") || slices.Contains(p.Args, "--print")
	var input chan []byte
	if !headless {
		input = make(chan []byte)
		go pump(ctx, p, input)
	}
	for {
		s := &session{Agent: a, p: p, events: make(chan func()), headless: headless}
		s.play(ctx, input)
		if s.restart == nil {
			return *s.exit
		}
		a = *s.restart
		if a.Journal == "" {
			a.Journal = s.Journal
		}
		if err := p.host.replace(append(a.Argv(), p.Args...)); err != nil {
			return p.fail(err)
		}
	}
}

// pump sends on what it reads, and closes input at the end.
func pump(ctx context.Context, r io.Reader, input chan<- []byte) {
	defer close(input)
	buf := make([]byte, 32<<10)
	for {
		n, err := r.Read(buf)
		if err != nil {
			return
		}
		select {
		case input <- slices.Clone(buf[:n]):
		case <-ctx.Done():
			return
		}
	}
}

func (s *session) play(ctx context.Context, input <-chan []byte) {
	ctx, cancel := context.WithCancel(ctx)
	defer s.waiters.Wait()
	defer cancel()
	s.ctx, s.script = ctx, s.Start
	s.log(Entry{Event: Started, Text: s.p.Dir, Args: s.p.Args})
	if s.Tells != "" && s.Tells != ByOSC && s.Tells != ByHerdr {
		s.check(fmt.Errorf("an agent cannot tell its state by %q; use %q or %q", s.Tells, ByOSC, ByHerdr))
	}
	if s.headless {
		prompt, err := io.ReadAll(s.p)
		s.check(err)
		s.take(string(prompt))
	}
	for s.advance(); !s.over(); s.advance() {
		s.draw()
		var tick, escape <-chan time.Time
		if s.Spinner && s.phase == working && s.dialog == nil {
			tick = time.After(spinnerTick)
		}
		if len(s.unread) > 0 && !s.inPaste {
			escape = time.After(escapeDelay)
		}
		select {
		case <-ctx.Done():
			s.exit = new(signalled(syscall.SIGTERM))
		case event := <-s.events:
			event()
		case <-s.p.Resized:
			s.shown = nil
		case <-tick:
		case <-escape:
			s.feed(nil, true)
		case data, open := <-input:
			if open {
				s.feed(data, false)
			} else {
				input = nil
				s.hangUp()
			}
		}
	}
}

// hangUp ends an agent whose terminal has gone. One that ignores signals stays, as a stray.
func (s *session) hangUp() {
	switch {
	case s.ctx.Err() != nil:
	case s.stubborn:
		s.background(s.ctx, func(ctx context.Context) error { return sleep(ctx, strayLife) }, func() { s.quit(0) })
	default:
		s.exit = new(signalled(syscall.SIGHUP))
	}
}

func (s *session) over() bool { return s.exit != nil || s.restart != nil }

// background runs wait on a goroutine of its own, and then has the session run then, unless ctx has ended.
func (s *session) background(ctx context.Context, wait func(context.Context) error, then func()) {
	s.waiters.Go(func() {
		if wait(ctx) != nil {
			return
		}
		select {
		case s.events <- func() {
			if ctx.Err() == nil {
				then()
			}
		}:
		case <-ctx.Done():
		}
	})
}

// pause holds the script until wait has returned, and then runs then.
func (s *session) pause(wait func(context.Context) error, then func()) {
	var ctx context.Context
	ctx, s.giveUp = context.WithCancel(s.ctx)
	s.background(ctx, wait, then)
}

func (s *session) stopWaiting() {
	if s.giveUp != nil {
		s.giveUp()
		s.giveUp = nil
	}
}

func (s *session) quit(status backend.Exit) {
	s.log(Entry{Event: Exited, Exit: status})
	s.draw()
	if s.exit == nil {
		s.exit = &status
	}
}

// check ends the agent if its script cannot be played: going on would mislead the test.
func (s *session) check(err error) {
	if err != nil && s.exit == nil {
		s.exit = new(s.p.fail(err))
	}
}

func (s *session) log(entry Entry) {
	entry.Turn = s.turn
	if entry.Time.IsZero() {
		entry.Time = time.Now()
	}
	if entry.PID == 0 {
		entry.PID = s.p.host.pid()
	}
	s.check(s.Journal.append(entry))
}
