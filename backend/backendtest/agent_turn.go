package backendtest

import "time"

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
