package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/status"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/screen"
)

// readyFooter is what the scripted agent shows between turns.
const readyFooter = "? for shortcuts"

// A talker takes one turn, and returns the screen as it is when it holds the turn to be over.
type talker func(prompt string, phase float64) (text string)

// answered reports whether the scripted agent has finished its turn on prompt.
func answered(text, prompt string) bool {
	return strings.Contains(text, "❯ "+prompt+"\n\n● Done.") && strings.Contains(text, readyFooter)
}

// scripted returns an agent that works for so long on each prompt.
func (r *rig) scripted(tells backendtest.Channel, work time.Duration) backendtest.Agent {
	a := backendtest.Agent{Tells: tells, Default: []backendtest.Step{{Say: "Done."}}}
	if work > 0 {
		a.Journal = backendtest.Journal(filepath.Join(r.dir(), "journal"))
		a.Default = append([]backendtest.Step{{Work: work}}, a.Default...)
	}
	return a
}

func (r *rig) argv(a backendtest.Agent) []string { return append([]string{r.actor()}, a.Argv()[1:]...) }

func (r *rig) task(a backendtest.Agent, dir string) worker.Task {
	return worker.Task{Agent: a.Profile(), Command: r.argv(a), Dir: dir, Prompt: "hello"}
}

// converse starts a, and returns once it is ready.
func (r *rig) converse(b backend.Backend, a backendtest.Agent) (backend.Pane, *agent.Conversation) {
	spec := backend.Spec{Name: r.dir(), Argv: r.argv(a), Dir: r.root}
	opts := agent.Options{Profile: a.Profile()}
	if a.Tells == backendtest.ByHerdr {
		opts.Reports = must(status.Open(r.dir()))
		r.closeAtEnd(opts.Reports)
		spec.Env = opts.Reports.Env(false)
	}
	pane := must(b.Open(r.ctx, spec))
	conv := r.follow(pane, opts)
	r.reaches(conv, screen.Ready)
	return pane, conv
}

func (r *rig) follow(pane backend.Pane, opts agent.Options) *agent.Conversation {
	conv := agent.New(pane, opts)
	r.closeAtEnd(conv)
	return conv
}

func (r *rig) reaches(conv *agent.Conversation, state screen.State) {
	for s := conv.Status(); s.State != state; {
		s = must(conv.Changed(r.ctx, s.Seq))
	}
}

func (r *rig) turn(conv *agent.Conversation, prompt string) {
	same("the turn's end", must(must(conv.Send(r.ctx, prompt)).Wait(r.ctx)).State, screen.Ready)
}

// turns is a way whose time is a whole turn's, less the work that the agent recorded.
func (r *rig) turns(name string, rounds int, a backendtest.Agent, start func(backendtest.Agent) talker) *way {
	talk, count := start(a), 0
	return &way{name: name, rounds: rounds, do: func(phase float64) time.Duration {
		count++
		prompt, text := fmt.Sprint("question ", count), ""
		took := timed(func() { text = talk(prompt, phase) })
		if !answered(text, prompt) {
			failf("the turn on %q was ended at this screen:\n%s", prompt, text)
		}
		if a.Journal != "" {
			took -= must(a.Journal.Read()).Of(backendtest.TurnEnded)[count-1].Worked
		}
		return took
	}}
}

func (r *rig) ourTurns(b backend.Backend, rounds int, a backendtest.Agent) *way {
	return r.turns(b.Address().Backend, rounds, a, func(a backendtest.Agent) talker {
		pane, conv := r.converse(b, a)
		return func(prompt string, _ float64) string {
			r.turn(conv, prompt)
			if a.Tells == "" {
				return must(pane.Snapshot(r.ctx)).Text()
			}
			// An agent's word may outrun its drawing, which then counts too.
			return r.showsThat(pane, func(text string) bool { return answered(text, prompt) }).Text()
		}
	})
}

func (r *rig) squadTurns(work time.Duration) []*way {
	if r.tmux == "" {
		return nil
	}
	return []*way{r.turns("claude-squad's waits", 11, r.scripted("", work), func(a backendtest.Agent) talker { return r.squadTalker(r.argv(a)) })}
}

func (r *rig) peerTurns(work time.Duration) []*way {
	return append(r.squadTurns(work),
		r.turns("agentapi's waits", 3, r.scripted("", work), func(a backendtest.Agent) talker { return r.agentapiTalker(r.argv(a)) }))
}

func reportedTurns(r *rig) {
	var ours []*way
	for _, name := range r.backends("herdr") {
		b := r.backend(name)
		add := func(channel backendtest.Channel, by string) {
			w := r.ourTurns(b, 300, r.scripted(channel, 0))
			w.name = by + ", " + name
			ours = append(ours, w)
		}
		// herdr does not pass OSC 7501 on.
		if name != "herdr" {
			add(backendtest.ByOSC, "OSC 7501")
		}
		add(backendtest.ByHerdr, "a command")
	}
	peers := r.peerTurns(0)
	r.interleave(append(ours, peers...)...)
	for _, w := range ours {
		r.report(result{
			what: "Turn overhead, state reported by " + w.name, ours: w, figure: w.spread(), baselines: peers,
			target: "10 ms, p99 50 ms", met: w.median() <= 10*time.Millisecond && w.percentile(99) <= 50*time.Millisecond,
		})
	}
}

func screenTurns(r *rig) {
	const work = 50 * time.Millisecond
	var ours []*way
	for _, name := range r.backends("herdr") {
		ours = append(ours, r.ourTurns(r.backend(name), 31, r.scripted("", work)))
	}
	peers := r.peerTurns(work)
	r.interleave(append(ours, peers...)...)
	for _, w := range ours {
		r.report(result{
			what: "Turn overhead, screen alone, " + w.name, ours: w, baselines: peers,
			target: "120 ms", met: w.median() <= 120*time.Millisecond,
		})
	}
}
