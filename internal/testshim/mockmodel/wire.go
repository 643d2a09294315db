package mockmodel

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// provider is one API, with the tools of the agent that uses it.
type provider interface {
	parse(r *http.Request, body []byte) (request, error)
	answer(r *reply)
	fail(w http.ResponseWriter, s Step)
}

type object = map[string]any

// reply is one response being written. Write errors are dropped: an agent that
// is interrupted hangs up.
type reply struct {
	Step
	request
	ctx context.Context
	w   http.ResponseWriter
	id  string
}

// callID names the response's nth tool call.
func (r *reply) callID(n int) string { return fmt.Sprintf("%s_%d", r.id, n) }

// inputTokens returns the usage to report for the request.
func (r *reply) inputTokens() int { return max(10, r.Context) }

// send writes one server-sent event, named after its type if it has one.
func (r *reply) send(event object) {
	r.w.Header().Set("Content-Type", "text/event-stream")
	if name, ok := event["type"]; ok {
		_, _ = fmt.Fprintf(r.w, "event: %s\n", name)
	}
	_, _ = fmt.Fprintf(r.w, "data: %s\n\n", encode(event))
	_ = http.NewResponseController(r.w).Flush()
}

// speak passes the step's text to emit at the step's pace, and then holds. It
// reports false if the response was abandoned meanwhile.
func (r *reply) speak(emit func(line string)) bool {
	for line := range strings.Lines(r.Text) {
		select {
		case <-time.After(r.Pace):
			emit(line)
		case <-r.ctx.Done():
			return false
		}
	}
	if r.Hold == nil {
		return true
	}
	select {
	case <-r.Hold:
		return true
	case <-r.ctx.Done():
		return false
	}
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, encode(v))
}

func encode(v any) string {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err) // only maps, slices, strings and numbers come here
	}
	return string(b)
}

// content is a message's body, which the APIs give as a string or as parts.
type content []part

type part struct {
	Type    string  `json:"type"`
	Text    string  `json:"text"`
	Content content `json:"content"`
	// Encrypted holds what one Codex agent says to another. The mock encrypts nothing.
	Encrypted string `json:"encrypted_content"`
}

func (c *content) UnmarshalJSON(b []byte) error {
	var text string
	if json.Unmarshal(b, &text) == nil {
		*c = content{{Text: text}}
		return nil
	}
	return json.Unmarshal(b, (*[]part)(c))
}

func (c content) String() string {
	var all strings.Builder
	for _, p := range c {
		all.WriteString(p.Text)
	}
	return all.String()
}

// arguments is the question in the form that three of the agents share.
func (c askCall) arguments(extra object) object {
	var options []object
	for _, label := range c.options {
		options = append(options, object{"label": label, "description": "Go with " + label})
	}
	extra["question"], extra["header"], extra["options"] = c.question, "Choice", options
	return object{"questions": []object{extra}}
}
