package agent

import (
	"cmp"
	"errors"
	"time"
)

// Timing holds the debounces and bounds of a conversation. A zero field has its default.
type Timing struct {
	// Frame is how long a failure or a start-up dialog must stand before it is
	// believed, so that half a redraw is not. The default is 30 ms.
	Frame time.Duration `toml:"frame"`
	// Deaf is how long the agent drops or undoes keys in a dialog that it has just shown or redrawn. The default is none.
	Deaf time.Duration `toml:"deaf"`
	// Warmup is for an agent that draws its input box before it has finished starting. Its
	// first ready screen must stand this long: for React while nothing is above the
	// box, and for Accept while its kind is [screen.KindEarly].
	Warmup time.Duration `toml:"warmup"`
	// Onset is for an agent that marks every turn as working, but may redraw its history first.
	// Until work is seen, a ready screen must stand this long to end the turn.
	Onset time.Duration `toml:"onset"`
	// Settle is how long the screen must say ready before that alone ends a turn,
	// and the longest that a redraw may take. The default is 80 ms.
	Settle time.Duration `toml:"settle"`
	// Doubt is how long weak evidence must stand: a screen that contradicts the
	// agent's own report, or mere stillness. The default is 2 s.
	Doubt time.Duration `toml:"doubt"`
	// Overrule is how long a ready screen must stand unchanged to overrule the agent's
	// report that it is working. Set it high for an agent whose reports are reliable. The default is Doubt.
	Overrule time.Duration `toml:"overrule" json:",omitempty"`
	// React bounds the wait for a paste or a key to show on screen. An Enter that
	// shows no effect is repeated only after it, if the agent sleeps, and a turn that shows
	// neither work nor an answer ends after it. The default is 5 s.
	React time.Duration `toml:"react"`
	// Accept bounds the wait for the agent to take a prompt once Enter is pressed. The default is 20 s.
	Accept time.Duration `toml:"accept"`
}

func (t Timing) withDefaults() Timing {
	doubt := cmp.Or(t.Doubt, 2*time.Second)
	return Timing{
		Frame:    cmp.Or(t.Frame, 30*time.Millisecond),
		Deaf:     t.Deaf,
		Warmup:   t.Warmup,
		Onset:    t.Onset,
		Settle:   cmp.Or(t.Settle, 80*time.Millisecond),
		Doubt:    doubt,
		Overrule: cmp.Or(t.Overrule, doubt),
		React:    cmp.Or(t.React, 5*time.Second),
		Accept:   cmp.Or(t.Accept, 20*time.Second),
	}
}

func (t Timing) check() error {
	// TOML takes a bare number for nanoseconds, which nobody means.
	if t = t.withDefaults(); min(t.Frame, cmp.Or(t.Deaf, t.Frame), cmp.Or(t.Warmup, t.Frame), cmp.Or(t.Onset, t.Frame), t.Settle, t.Doubt, t.Overrule, t.React, t.Accept) < time.Millisecond {
		return errors.New(`timing: a duration is under 1 ms; write it with a unit, such as "80ms"`)
	}
	return nil
}
