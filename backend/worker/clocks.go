package worker

import (
	"slices"
	"time"

	"github.com/panekit/panekit/screen"
)

const (
	// heartbeat is the longest that a plan goes without a look at the facts. A suspended
	// supervisor can therefore charge the agent for at most that much of its own sleep.
	heartbeat = 5 * time.Second
	// suspendedAfter is how late a look must be to show that the supervisor was suspended.
	suspendedAfter = time.Second
)

// clocks hold when each fact last changed. Time for which the supervisor was
// suspended does not count: the agent may have been too, and what we know of it is old.
type clocks struct {
	// statusAt is when the status or a delivery last changed.
	statusAt time.Time
	fileAt   time.Time
	// freeAt is when the agent last became blocked or unblocked.
	freeAt time.Time
	// idleAt is when the last of the processes begun after the prompt was found to have ended.
	idleAt time.Time

	// awakeAt is when the supervisor began, or came back from being suspended.
	awakeAt time.Time
	// lookedAt is the time of the last look, and nextLook the latest time for the next.
	lookedAt, nextLook time.Time
}

// update sets the clocks by what has changed between two looks.
func (c *clocks) update(was, is facts, now time.Time) {
	switch {
	case c.awakeAt.IsZero():
		*c = clocks{statusAt: now, fileAt: now, freeAt: now, awakeAt: now}
	case now.Sub(c.nextLook) > suspendedAfter:
		asleep := now.Sub(c.lookedAt)
		for _, clock := range []*time.Time{&c.statusAt, &c.fileAt, &c.freeAt, &c.idleAt} {
			*clock = clock.Add(asleep)
		}
		c.awakeAt = now
	}
	c.lookedAt = now

	if is.status.Seq != was.status.Seq || is.prompt != was.prompt || is.reminder != was.reminder {
		c.statusAt = now
	}
	if is.file != was.file {
		c.fileAt = now
	}
	if (is.status.State == screen.Blocked) != (was.status.State == screen.Blocked) {
		c.freeAt = now
	}
	if is.processes == 0 && was.processes > 0 || is.jobs == 0 && was.jobs > 0 {
		c.idleAt = now
	}
}

// restedAt is since when nothing has changed.
func (c *clocks) restedAt() time.Time { return latest(c.statusAt, c.fileAt, c.idleAt) }

// schedule returns when to look next: at the next heartbeat, or at the first of the times that is not zero.
func (c *clocks) schedule(times ...time.Time) time.Time {
	// On the clock's beat, hundreds of runs cost one wake-up.
	beat := c.lookedAt.Truncate(heartbeat).Add(heartbeat)
	c.nextLook = c.lookedAt.Add(beat.Sub(c.lookedAt))
	for _, t := range times {
		if !t.IsZero() && t.Before(c.nextLook) {
			c.nextLook = latest(t, c.lookedAt)
		}
	}
	return c.nextLook
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
