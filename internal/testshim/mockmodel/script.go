package mockmodel

import (
	"regexp"
	"slices"
	"sync/atomic"
	"time"
)

// A Script gives the model's side of the turn that a delivery starts: one Step
// for each request. A Step that calls no tool ends the turn, and the steps after
// it are played only if the agent goes on by itself: when a subagent or a job
// ends, or a hook sends it back to work. A turn that runs out of steps ends with
// a short answer. A Script is called once for each delivery, never concurrently,
// and must not call the Server.
type Script func(Delivery) []Step

// Step is one response. Build it with Say, Write, Shell, Ask, Call or Fail.
type Step struct {
	// Text is streamed first, a line at a time.
	Text string
	// Pace is the pause before each line of Text.
	Pace time.Duration
	// Hold, if set, keeps the response open after Text until it is closed.
	Hold <-chan struct{}
	// Failure, if set, is returned instead, and again on every retry.
	Failure Failure
	// Reset is when a UsageLimit lifts.
	Reset time.Time
	// Context is the size in tokens that the response gives for the conversation.
	// One near the model's limit makes an agent compact it.
	Context int

	calls []call
	// outage, if set, fails the first request for the step, and is then spent.
	outage *atomic.Bool
}

// Failure is an API error, which each provider words in its own way.
type Failure int

// The failures that a Step can return.
const (
	BadKey Failure = iota + 1
	ExpiredLogin
	NoCredit
	UsageLimit
	ServerError
	// BadRequest is the one that no agent retries.
	BadRequest
)

// Refusal is the message of a BadRequest.
const Refusal = "The mock declines."

// call is one of the types below.
type call any

type (
	writeCall struct{ path, content string }
	shellCall struct {
		command  string
		escalate bool
	}
	jobCall      struct{ command string }
	subagentCall struct {
		task  string
		steps []Step
	}
	askCall struct {
		question string
		options  []string
	}
	namedCall struct {
		name      string
		arguments object
	}
)

// detached returns the command as a model writes it for a shell tool that has no background option.
func (c jobCall) detached() string { return "nohup " + c.command + " >/dev/null 2>&1 &" }

// Say answers with text and ends the turn.
func Say(text string) Step { return Step{Text: text} }

// Write calls the agent's tool for writing a file.
func Write(path, content string) Step {
	return Step{Text: "Writing a file.", calls: []call{writeCall{path, content}}}
}

// Shell calls the agent's shell tool, and waits for the command to end.
func Shell(command string) Step {
	return Step{Text: "Running a command.", calls: []call{shellCall{command: command}}}
}

// ShellOutsideSandbox is Shell, and also asks Codex to lift its sandbox. Codex
// seeks approval for no other command.
func ShellOutsideSandbox(command string) Step {
	return Step{Text: "Running a command.", calls: []call{shellCall{command, true}}}
}

// Background starts a shell command, such as a dev server, and does not wait for it.
func Background(command string) Step {
	return Step{Text: "Starting a job.", calls: []call{jobCall{command}}}
}

// Delegate starts a subagent, whose model plays steps. Claude and Codex run it in
// the background, and the others wait for it. task must not be part of any prompt.
func Delegate(task string, steps ...Step) Step {
	return Step{Text: "Starting a subagent.", calls: []call{subagentCall{task, steps}}}
}

// Together makes the tool calls of all the steps in one response.
func Together(steps ...Step) Step {
	all := Step{Text: "Doing several things at once."}
	for _, step := range steps {
		all.calls = append(all.calls, step.calls...)
	}
	return all
}

// Ask calls the agent's tool for putting a question to the user.
func Ask(question string, options ...string) Step {
	return Step{Text: "One question first.", calls: []call{askCall{question, options}}}
}

// Call calls any tool, by the name that the agent gives it.
func Call(name string, arguments map[string]any) Step {
	return Step{Text: "Using a tool.", calls: []call{namedCall{name, arguments}}}
}

// Fail returns an API error. A UsageLimit lifts three hours from now.
func Fail(f Failure) Step {
	return Step{Failure: f, Reset: time.Now().Add(3 * time.Hour).Truncate(time.Minute)}
}

// AfterAnOutage is step, but for the first request, which gets a ServerError that the agent
// retries. It must not be the first step of its turn, whose retry would count as a delivery.
func AfterAnOutage(step Step) Step {
	step.outage = new(atomic.Bool)
	return step
}

// PlainAnswer is all that Ignore says.
const PlainAnswer = "Understood."

// ReportBody is the report that Obey writes.
const ReportBody = "# Report\n\nThe mock model found nothing wrong.\n"

// Obey is the Script of a model that writes the report it was asked for.
func Obey(d Delivery) []Step { return d.Report(ReportBody) }

// Ignore is the Script of a model that answers and writes nothing.
func Ignore(Delivery) []Step { return []Step{Say(PlainAnswer)} }

// Turns plays one script for each delivery, and repeats the last.
func Turns(scripts ...Script) Script {
	return func(d Delivery) []Step { return scripts[min(d.Index, len(scripts)-1)](d) }
}

// Steps is the Script that plays steps whatever the prompt.
func Steps(steps ...Step) Script {
	return func(Delivery) []Step { return steps }
}

// ObeyAfter is Obey after some tool calls.
func ObeyAfter(steps ...Step) Script {
	return func(d Delivery) []Step { return slices.Concat(steps, Obey(d)) }
}

// Report returns the steps that write body and the end line where the
// conversation's latest instruction says. With no instruction they only answer.
func (d Delivery) Report(body string) []Step {
	path, endLine, ok := d.Instruction()
	if !ok {
		return Ignore(d)
	}
	return []Step{Write(path, body+endLine+"\n"), Say(body)}
}

// Instruction reads the report's path and end line from the words of the
// latest prompt that has both.
func (d Delivery) Instruction() (path, endLine string, ok bool) {
	wording := regexp.MustCompile(`to the file "([^\n]*?report\.md)" and end that file with a line that holds only (\S+) and nothing else`)
	for _, prompt := range slices.Backward(append(slices.Clone(d.History), d.Prompt)) {
		if all := wording.FindAllStringSubmatch(prompt, -1); all != nil {
			last := all[len(all)-1]
			return last[1], last[2], true
		}
	}
	return "", "", false
}
