package layout

import (
	"strings"
	"unicode"

	"github.com/panekit/panekit/tmux/tail"
)

// These limits count characters.
const (
	maxObjective = 48
	maxLabel     = 120
)

// Fields fill a label's {agent}, {model}, {effort}, {objective} and {task}.
type Fields struct {
	Agent, Model, Effort, Task string
	// Objective is the prompt. Only the start of its first line with text is
	// shown, so mask any secret before it is cut.
	Objective string
}

// Label fills template, and returns one line of at most 120 characters with no
// control character in it. An empty template gives an empty label, which means none.
//
// An empty field takes one slash next to it along. Values are never expanded,
// and braces that name no field stay as they are.
func Label(template string, f Fields) string {
	values := map[string]string{
		"{agent}":     oneLine(f.Agent),
		"{model}":     oneLine(f.Model),
		"{effort}":    oneLine(f.Effort),
		"{task}":      oneLine(f.Task),
		"{objective}": shorten(firstLine(f.Objective), maxObjective),
	}
	var label []byte
	slash := false // label ends in a slash of the template's own
	for template != "" {
		name := template[:strings.IndexByte(template[:min(len(template), len("{objective}"))], '}')+1]
		value, isField := values[name]
		if !isField {
			label, slash = append(label, template[0]), template[0] == '/'
			template = template[1:]
			continue
		}
		template = template[len(name):]
		switch {
		case value != "":
			label = append(label, value...)
		case slash:
			label = label[:len(label)-1]
		default:
			template = strings.TrimPrefix(template, "/")
		}
		slash = false
	}
	line := oneLine(string(label))
	if shorten(line, maxLabel) == line {
		return line
	}
	return shorten(line, maxLabel-1)
}

// Plain is [Label] for text that is no template.
func Plain(text string) string { return Label("{task}", Fields{Task: text}) }

func firstLine(text string) string {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = oneLine(line); line != "" {
			return line
		}
	}
	return ""
}

// oneLine drops escape sequences, controls and marks that reorder text, and
// turns each run of white space into one blank.
func oneLine(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) || r == '\ufeff' {
			return -1
		}
		return r
	}, tail.Chunk{Raw: []byte(text)}.Text())
	return strings.Join(strings.Fields(text), " ")
}

// shorten keeps n characters, and adds an ellipsis if there were more.
func shorten(text string, n int) string {
	for i := range text {
		if n--; n < 0 {
			return strings.TrimRight(text[:i], " ") + "…"
		}
	}
	return text
}
