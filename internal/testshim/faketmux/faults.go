package faketmux

import (
	"cmp"
	"sync"
)

type faults struct {
	chunk                        int
	forge, hold, overtake, stall bool
	// formats counts down to the one that is given up on.
	formats int
	// fatal names the command to die on.
	fatal string
	// hang is held from fake-hang to fake-resume.
	hang sync.RWMutex
}

func (f *faults) chunkSize() int { return cmp.Or(f.chunk, 2730) }

func (f *faults) overdue() bool {
	f.formats--
	return f.formats == 0
}

func faultCommands() map[string]command {
	return map[string]command{
		"fake-chunk":    {"", 1, silent(func(c *call) { c.faults.chunk = number(c.args[0], 1) })},
		"fake-die":      {"", 1, silent(func(c *call) { c.faults.fatal = c.args[0] })},
		"fake-forge":    {"", 0, silent(func(c *call) { c.faults.forge = true })},
		"fake-hang":     {"", 0, silent(func(c *call) { c.faults.hang.Lock() })},
		"fake-hold":     {"", 0, silent(func(c *call) { c.faults.hold = true })},
		"fake-overdue":  {"", 1, silent(func(c *call) { c.faults.formats = number(c.args[0], 1) })},
		"fake-overtake": {"", 0, silent(func(c *call) { c.faults.overtake = true })},
		"fake-pause":    {"t:", 0, silent(fakePause)},
		"fake-stall":    {"", 0, silent(func(c *call) { c.faults.stall = true })},
		"fake-resume":   {"", 0, silent(func(c *call) { c.faults.hang.Unlock() })},
	}
}

func fakePause(c *call) {
	for _, client := range c.clients {
		client.paused[c.pane] = true
		c.say(client, "%pause "+c.pane.id+"\n")
	}
}
