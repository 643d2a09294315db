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

// A phase says what kind of script a session is playing.
type phase uint8

const (
	starting phase = iota
	idle
	working
	// aside is [Agent.OnPaste], which looks idle.
	aside
)

// A job is a turn that waits for its time.
type job struct {
	prompt string
	// wake is set if no prompt asked for the turn.
	wake *Wake
}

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

// advance plays steps and turns until it must wait.
func (s *session) advance() {
	for !s.over() && s.giveUp == nil && s.dialog == nil {
		switch {
		case len(s.script) > 0:
			step := s.script[0]
			s.script = s.script[1:]
			s.do(step)
		case s.phase != idle:
			s.finish(turnDone, "")
		case len(s.queue) > 0:
			s.begin()
		default:
			return
		}
	}
}

func (s *session) take(prompt string) {
	s.log(Entry{Event: Prompted, Text: prompt})
	s.queue = append(s.queue, job{prompt: prompt})
}

func (s *session) begin() {
	next := s.queue[0]
	s.queue, s.phase, s.began = s.queue[1:], working, time.Now()
	if next.wake != nil {
		s.script = next.wake.Steps
	} else {
		s.script = s.scriptFor(s.turn)
		s.turn++
		s.remember(promptMark, next.prompt)
	}
	s.announce("working")
}

func (s *session) scriptFor(turn int) []Step {
	switch {
	case turn < len(s.Turns):
		return s.Turns[turn]
	case s.Default != nil:
		return s.Default
	case s.headless:
		return []Step{{Report: Whole}}
	}
	return []Step{{Report: Whole}, {Say: "Done."}}
}

// The ways in which a script ends, as the journal names them.
const (
	turnDone        = "done"
	turnFailed      = "failed"
	turnInterrupted = "interrupted"
)

// finish ends the script that is playing, with a note in the history if there is one.
func (s *session) finish(outcome, note string) {
	s.stopWaiting()
	was := s.phase
	s.script, s.phase = nil, idle
	state := "idle"
	switch was {
	case starting:
		s.deafUntil = time.Now().Add(s.DeafFor)
		s.log(Entry{Event: Ready})
	case working:
		s.log(Entry{Event: TurnEnded, Text: outcome, Worked: time.Since(s.began)})
		state = map[string]string{turnDone: "done", turnFailed: "error", turnInterrupted: "idle"}[outcome]
	}
	if note != "" {
		s.remember(noteMark, note)
	}
	s.announce(state)
	if s.headless && outcome != turnDone {
		s.quit(1)
	} else if s.headless && was == working {
		s.quit(0)
	}
}

func (s *session) interrupt() {
	s.finish(turnInterrupted, "Interrupted · What should the agent do instead?")
}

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
