package agent

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Events describe the lines of JSON that a print mode can give in place of plain text. They
// are for an agent whose plain text does not tell its answer from the turn's earlier words.
type Events struct {
	// Args ask for the events.
	Args []string `toml:"args"`
	// Unless holds the flags with which a caller chooses the output. It is then left as it is.
	Unless []string `toml:"unless"`
	// Text holds the fields, and their values, of an event that carries the model's words.
	Text map[string]string `toml:"text"`
	// TextField is where those words are. A dot leads into an object.
	TextField string `toml:"text_field"`
	// Restart holds the types of event that make the words so far no part of the answer, such as a tool call.
	Restart []string `toml:"restart"`
	// ErrorFields are where an event has a message of trouble. The first that it has counts.
	ErrorFields []string `toml:"error_fields"`
}

// EventsFor returns the events that a headless launch should ask for, by putting
// their Args before l.Args. It returns nil if stdout is the answer as it is.
func (p *Profile) EventsFor(l Launch) *Events {
	if p.Events == nil {
		return nil
	}
	for _, arg := range slices.Concat(l.Command, l.Args) {
		if flag, _, _ := strings.Cut(arg, "="); slices.Contains(p.Events.Unless, flag) {
			return nil
		}
	}
	return p.Events
}

// Answer returns the model's words after its last tool call. Output that holds no event is returned whole.
func (e *Events) Answer(stdout []byte) []byte {
	var answer []byte
	var found, troubled bool
	for line := range bytes.Lines(stdout) {
		ev := parseEvent(line)
		found = found || ev != nil
		switch {
		case ev == nil:
		case slices.Contains(e.Restart, ev.field("type")):
			answer = nil
		case e.trouble(ev) != "":
			troubled = true
		case e.isText(ev):
			if troubled {
				// The model was sent back to work, or is trying again.
				answer, troubled = nil, false
			}
			answer = append(answer, ev.field(e.TextField)...)
		}
	}
	if !found {
		return stdout
	}
	if len(answer) > 0 && !bytes.HasSuffix(answer, []byte("\n")) {
		answer = append(answer, '\n')
	}
	return answer
}

// Plain returns output for people and for [Failure]: the lines that are no
// events, and last the message of any trouble that no words of the model followed.
func (e *Events) Plain(output string) string {
	var plain strings.Builder
	var trouble string
	for line := range strings.Lines(output) {
		switch ev := parseEvent([]byte(line)); {
		case ev == nil:
			plain.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		case e.trouble(ev) != "":
			trouble = e.trouble(ev)
		case e.isText(ev):
			trouble = ""
		}
	}
	return plain.String() + trouble
}

func (e *Events) isText(ev event) bool {
	for name, want := range e.Text {
		if ev.field(name) != want {
			return false
		}
	}
	return true
}

func (e *Events) trouble(ev event) string {
	for _, name := range e.ErrorFields {
		if message := ev.field(name); message != "" {
			return message
		}
	}
	return ""
}

type event map[string]any

// parseEvent returns nil for a line that is not a JSON object with a type.
func parseEvent(line []byte) (ev event) {
	if json.Unmarshal(line, &ev) != nil || ev.field("type") == "" {
		return nil
	}
	return ev
}

// field returns the string at a path of names joined by dots, or nothing.
func (ev event) field(path string) string {
	var value any = map[string]any(ev)
	for name := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		value = object[name]
	}
	text, _ := value.(string)
	return text
}
