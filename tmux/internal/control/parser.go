package control

import (
	"bytes"
	"slices"
	"strings"
)

// A Block is what one command printed, a string a line.
type Block []string

// A sink receives what a parser makes of the lines.
type sink interface {
	// fence returns the fence (see [Script.AddFenced]) of the reply block that has just begun, or "".
	fence() string
	// block takes a finished block. It is ours unless a hook or the attach made it.
	block(body Block, ours, failed bool)
	output(pane, data []byte)
	notice(name, rest string)
}

// A parser splits a control client's lines into blocks, output and notices.
type parser struct {
	sink sink
	// guard is the "time number flags" of the open block, or "" outside one.
	guard string
	body  Block
	fence string
	// spare says that the next block of ours only printed a fence.
	spare bool
}

// line takes one line without its newline, and may overwrite it.
func (p *parser) line(line []byte) {
	switch {
	case p.fence != "":
		p.body = append(p.body, string(line))
		if string(line) == p.fence {
			p.unfence()
		}
	case p.guard != "":
		if failed, ok := closes(string(line), p.guard); ok {
			p.finish(p.body, failed)
		} else {
			p.body = append(p.body, string(line))
		}
	default:
		p.outside(line)
	}
}

func (p *parser) outside(line []byte) {
	name, rest, _ := bytes.Cut(line, []byte(" "))
	switch string(name) {
	case "%extended-output":
		pane, rest, _ := bytes.Cut(rest, []byte(" "))
		_, data, _ := bytes.Cut(rest, []byte(" : "))
		p.sink.output(pane, Unescape(data))
	case "%begin":
		p.guard = string(rest)
		if p.ours() && !p.spare {
			p.fence = p.sink.fence()
		}
	default:
		p.sink.notice(string(name), string(rest))
	}
}

func (p *parser) ours() bool { return strings.HasSuffix(p.guard, " 1") }

func closes(line, guard string) (failed, ok bool) {
	name, rest, _ := strings.Cut(line, " ")
	return name == "%error", rest == guard && (name == "%end" || name == "%error")
}

func (p *parser) finish(body Block, failed bool) {
	ours := p.ours()
	p.guard, p.body = "", nil
	if ours && p.spare {
		p.spare = false
		return
	}
	p.sink.block(body, ours, failed)
}

// unfence ends a fenced block at the last line that could end it. All that follows
// that line is tmux's own, and is parsed again.
func (p *parser) unfence() {
	lines := p.body
	p.fence = ""
	for i, line := range slices.Backward(lines) {
		if failed, ok := closes(line, p.guard); ok {
			p.finish(lines[:i:i], failed)
			p.spare = true
			for _, line := range lines[i+1:] {
				p.line([]byte(line))
			}
			return
		}
	}
}

// Unescape decodes tmux's three-digit octal escapes in place.
func Unescape(data []byte) []byte {
	out := data[:0]
	for {
		at := bytes.IndexByte(data, '\\')
		if at < 0 || len(data) < at+4 {
			return append(out, data...)
		}
		c := (data[at+1]-'0')<<6 | (data[at+2]-'0')<<3 | (data[at+3] - '0')
		out = append(append(out, data[:at]...), c)
		data = data[at+4:]
	}
}
