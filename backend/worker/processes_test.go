package worker

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/backend"
)

func TestOnlyAYoungJobIsGivenTimeToEnd(t *testing.T) {
	for name, c := range map[string]struct {
		age, lasts, waited time.Duration
		left               int
	}{
		"the agent's own helper": {0, 2 * briefJobPoll, 2 * briefJobPoll, 0},
		"a dev server":           {time.Minute, time.Hour, 0, 1},
		"one just started":       {briefJob / 2, time.Hour, briefJob / 2, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			look := func() []backend.Process {
				if time.Since(began) >= c.lasts {
					return nil
				}
				return []backend.Process{{Started: began.Add(-c.age)}}
			}
			left := lastingJobs(t.Context(), look(), look)
			if len(left) != c.left || time.Since(began) != c.waited {
				t.Errorf("%s: %d left after %v, want %d after %v", name, len(left), time.Since(began), c.left, c.waited)
			}
		})
	}
}
