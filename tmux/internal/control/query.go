package control

import (
	"context"
	"errors"
	"slices"
)

const maxAsks = 10

var errOverdue = errors.New("tmux is too starved to expand a format; try again when the machine is less busy")

// Overdue reports whether tmux gave up on a format that printed one of these lines.
// From 3.7 it does so after 100 ms by the clock, and what it has yet to start on
// expands to nothing. So a format must never be empty otherwise, and any "#{?" must
// enclose all of it. A -f filter is unsafe: it would just leave the line out.
func Overdue(blocks ...Block) bool {
	return slices.ContainsFunc(blocks, func(b Block) bool { return slices.Contains(b, "") })
}

// Ask is [Conn.Send] for a script that changes nothing and prints only formats.
// It asks again if the answer is [Overdue].
func (c *Conn) Ask(script *Script, then func([]Block, error)) { c.ask(script, maxAsks, then) }

func (c *Conn) ask(script *Script, tries int, then func([]Block, error)) {
	c.Send(script, func(blocks []Block, err error) {
		switch {
		case err != nil || !Overdue(blocks...):
			then(blocks, err)
		case tries > 1:
			c.ask(script, tries-1, then)
		default:
			then(nil, errOverdue)
		}
	})
}

// Query is [Conn.Ask], and waits for the answer.
func (c *Conn) Query(ctx context.Context, script *Script) ([]Block, error) {
	return await(ctx, c.Ask, script)
}
