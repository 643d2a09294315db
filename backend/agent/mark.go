package agent

import "time"

// A spell is a value and the time since which it has held.
type spell struct {
	value string
	since time.Time
}

// A mark is the present spell of one aspect of the screen. An agent that erases and
// redraws shows half-drawn frames on its way back to the same picture, and those do not end a spell.
type mark struct {
	spell
	// steady is the last spell that outlasted a frame, and left is when it ended.
	steady spell
	left   time.Time
}

// note records m's value now.
func (t *tracker) note(m *mark, value string) {
	switch {
	case m.since.IsZero():
	case m.value == value:
		return
	case t.now.Sub(m.since) >= t.timing.Frame && (m.spell == m.steady || t.now.Sub(m.left) >= t.timing.Settle):
		m.steady, m.left = m.spell, t.now
	}
	m.spell = spell{value, t.now}
	if value == m.steady.value && t.now.Sub(m.left) < t.timing.Settle {
		m.spell = m.steady
	}
}

// stood says whether d has passed since a time, and if not asks to be woken when it has.
func (t *tracker) stood(since time.Time, d time.Duration) bool {
	due := since.Add(d)
	if !due.After(t.now) {
		return true
	}
	if t.wake.IsZero() || due.Before(t.wake) {
		t.wake = due
	}
	return false
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
