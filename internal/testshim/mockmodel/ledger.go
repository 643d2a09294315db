package mockmodel

import (
	"slices"
	"strings"
)

// Delivery is one prompt as the model received it. Side requests, rounds that
// carry tool results, history and retries after an error are not deliveries.
type Delivery struct {
	// Index counts deliveries from 0.
	Index  int
	Prompt string
	// History holds the conversation's earlier prompts, oldest first.
	History []string
	// Model and Effort are what the agent asked for; Effort may be empty.
	Model, Effort string
	// ToolResults is what the agent has answered to this turn's tool calls.
	ToolResults []string
}

type role int

const (
	roleNote role = iota // added by the agent: instructions, environment, reminders
	rolePrompt
	roleAnswer
	roleResult
)

type message struct {
	role role
	text string
}

// request is what the four APIs' requests have in common.
type request struct {
	model, effort string
	messages      []message
	stream        bool
	// side marks a request that is no part of the conversation, such as one
	// for a title. It may hold a copy of the prompt.
	side     bool
	wantJSON bool
	// noJobs says that the shell tool, as the agent describes it, cannot run a command in the background.
	noJobs bool
	// endsByTool marks the request of a subagent that must give its answer through a tool.
	endsByTool bool
}

// add appends a part of a message that the API attributes to speaker.
func (r *request) add(speaker, text string) {
	kind := roleNote
	switch {
	case speaker == "assistant" || speaker == "model":
		kind = roleAnswer
	case speaker == "tool":
		kind = roleResult
	case speaker == "user" && !isNote(text):
		kind = rolePrompt
	}
	r.messages = append(r.messages, message{kind, text})
}

// isNote recognises what agents put in the user's mouth.
func isNote(text string) bool {
	text = strings.TrimSpace(text)
	return text == "" || slices.ContainsFunc([]string{
		"<system-reminder>", "<local-command-", "<command-name>", "[Request interrupted",
		"<environment_context>", "<turn_aborted>", "# AGENTS.md instructions",
		"<session_context>", "System: ",
		"<task-notification>", "Stop hook feedback:", "<hook_prompt", "<subagent_notification>",
	}, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

type turn struct {
	Delivery
	steps []Step
}

// ledger tells deliveries from other requests and picks each request's answer.
type ledger struct {
	script Script
	turns  []*turn
	inputs []string
	// subagents holds those that a step has started.
	subagents []subagentCall
}

func (l *ledger) next(req request) Step {
	step := l.choose(req)
	for _, c := range step.calls {
		if subagent, ok := c.(subagentCall); ok {
			l.subagents = append(l.subagents, subagent)
		}
	}
	return step
}

// responses counts the model's responses since the latest prompt.
func (r request) responses() (n int) {
	previous := roleNote
	for _, m := range r.messages {
		switch {
		case m.role == rolePrompt:
			n = 0
		case m.role == roleAnswer && previous != roleAnswer:
			n++
		}
		previous = m.role
	}
	return n
}

// opensWith reports whether text stands in the request before the model's first response.
func (r request) opensWith(text string) bool {
	for _, m := range r.messages {
		if m.role == roleAnswer {
			break
		}
		if strings.Contains(m.text, text) {
			return true
		}
	}
	return false
}

func (l *ledger) choose(req request) Step {
	if req.side {
		if req.wantJSON {
			return Say(`{"title":"Mock task","complexity_reasoning":"mock","complexity_score":90,"reasoning":"mock","next_speaker":"user"}`)
		}
		return Say("Mock task")
	}

	for _, subagent := range l.subagents {
		if req.opensWith(subagent.task) {
			return stepAt(subagent.steps, req.responses())
		}
	}

	var prompts, results []string
	var input strings.Builder
	unanswered := 0
	for _, m := range req.messages {
		switch m.role {
		case rolePrompt:
			prompts, results = append(prompts, m.text), nil
			unanswered++
			input.WriteString(m.text)
		case roleNote:
			input.WriteString(m.text)
		case roleAnswer:
			unanswered = 0
		case roleResult:
			results, unanswered = append(results, m.text), 0
		}
	}
	l.inputs = append(l.inputs, input.String())
	if len(prompts) == 0 {
		return Say("There is nothing to do.")
	}

	// Queued prompts can arrive together. One that failed or was interrupted
	// is unanswered too, but is known already.
	for n := len(prompts) - unanswered + 1; n < len(prompts); n++ {
		if l.find(prompts[:n]) == nil {
			l.record(req, prompts[:n])
		}
	}
	t := l.find(prompts)
	if t == nil || unanswered > 0 && stepAt(t.steps, 0).Failure == 0 {
		t = l.record(req, prompts)
	}
	t.ToolResults = results
	return stepAt(t.steps, req.responses())
}

func stepAt(steps []Step, n int) Step {
	if n < len(steps) {
		return steps[n]
	}
	return Say("Finished.")
}

// find returns the latest turn whose conversation was prompts. Agents rewrap
// the white space of their history.
func (l *ledger) find(prompts []string) *turn {
	same := func(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }
	last := len(prompts) - 1
	for _, t := range slices.Backward(l.turns) {
		if same(t.Prompt, prompts[last]) && slices.EqualFunc(t.History, prompts[:last], same) {
			return t
		}
	}
	return nil
}

func (l *ledger) record(req request, prompts []string) *turn {
	last := len(prompts) - 1
	t := &turn{Delivery: Delivery{
		Index: len(l.turns), Prompt: prompts[last], History: slices.Clone(prompts[:last]),
		Model: req.model, Effort: req.effort,
	}}
	t.steps = l.script(t.Delivery)
	l.turns = append(l.turns, t)
	return t
}
