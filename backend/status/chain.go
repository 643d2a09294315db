package status

import (
	"slices"
	"strconv"
	"strings"
)

// A process is one link of a chain. The zero value is none, and older than any.
type process struct {
	PID   uint64 `json:"pid"`
	Start uint64 `json:"start"`
	// Relay marks a process that seems only to carry a call to the shim.
	Relay bool `json:"relay,omitempty"`
	// Image changes when the process execs. It is 0 where that cannot be seen.
	Image uint64 `json:"image,omitempty"`
}

func (p process) is(other process) bool { return p.PID == other.PID && p.Start == other.Start }

// after orders by start. Clocks tick slowly, and within a tick pids rise,
// unless they have just wrapped round.
func (p process) after(other process) bool {
	const halfway = 1 << 14 // of Linux's least pid_max by default
	if p.Start != other.Start {
		return p.Start > other.Start
	}
	return (p.PID > other.PID) != (max(p.PID, other.PID)-min(p.PID, other.PID) > halfway)
}

// succeeds reports whether p started after other, or is what other has exec'd.
func (p process) succeeds(other process) bool {
	return p.after(other) || p.is(other) && p.Image != other.Image && min(p.Image, other.Image) != 0
}

// A chain is a process and its ancestors, nearest first. A record's starts at the shim.
type chain []process

func parseChain(text string) (c chain, ok bool) {
	for link := range strings.FieldsSeq(text) {
		parts := strings.Split(link, ":")
		if len(parts) != 4 {
			return nil, false
		}
		pid, badPID := strconv.ParseUint(parts[0], 10, 64)
		start, badStart := strconv.ParseUint(parts[1], 10, 64)
		image, badImage := strconv.ParseUint(parts[3], 10, 64)
		if badPID != nil || badStart != nil || badImage != nil {
			return nil, false
		}
		c = append(c, process{pid, start, parts[2] == "1", image})
	}
	return c, true
}

func (c chain) first() process {
	if len(c) == 0 {
		return process{}
	}
	return c[0]
}

func (c chain) parent() chain { return c[min(1, len(c)):] }

func (c chain) has(p process) bool { return slices.ContainsFunc(c, p.is) }

// from is the chain from the first process that matches, or empty.
func (c chain) from(match func(process) bool) chain {
	if i := slices.IndexFunc(c, match); i >= 0 {
		return c[i:]
	}
	return nil
}

// agent is the chain from the first process that is no relay.
func (c chain) agent() chain { return c.from(func(p process) bool { return !p.Relay }) }

// branch is the chain from the oldest process that other lacks, or empty.
func (c chain) branch(other chain) chain {
	if own := len(c) - len(c.from(other.has)); own > 0 {
		return c[own-1:]
	}
	return nil
}
