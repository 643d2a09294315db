package crashtest_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/internal/crashtest"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
)

func TestStressKilledSupervisorOnTmux(t *testing.T) {
	t.Parallel()
	tmuxtest.EachReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		killRepeatedly(t, host{backend: "tmux", binary: tm.Binary})
	})
}

func TestStressKilledSupervisorOnHerdr(t *testing.T) {
	t.Parallel()
	on, server := herdrHost(t)
	killRepeatedly(t, on)
	if panes, workspaces := server.Panes(), server.Workspaces(); len(panes)+len(workspaces) > 0 {
		t.Errorf("herdr still has %+v in %+v", panes, workspaces)
	}
}

// A blow is a moment, and the longest that a kill may come after it.
type blow struct {
	at    crashtest.Moment
	reach time.Duration
}

// afterDraft is how long an agent works between its first whole report and its last.
const afterDraft = 200 * time.Millisecond

// Between them the blows reach over the whole run.
var blows = []blow{
	{crashtest.Begin, 30 * time.Millisecond},
	{crashtest.Open, 30 * time.Millisecond},
	{crashtest.Open, 300 * time.Millisecond},
	{crashtest.Paste, 30 * time.Millisecond},
	{crashtest.Enter, 30 * time.Millisecond},
	{crashtest.Work, 60 * time.Millisecond},
	{crashtest.Written, 10 * time.Millisecond},
	{crashtest.EndLine, afterDraft},
	{crashtest.Sealed, 80 * time.Millisecond},
	{crashtest.Destroy, 20 * time.Millisecond},
	{crashtest.Destroyed, time.Millisecond},
}

// A tally counts what the trials met.
type tally struct {
	sync.Mutex
	kills, killedRuns, uncertain int
	// states counts the kills by what the receipt said afterwards.
	states map[string]int
}

func killRepeatedly(t *testing.T, on host) {
	trials := len(blows)
	if os.Getenv("PANEKIT_STRESS") == "1" {
		trials = 330 // some end before their kill falls due
	}
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("PANEKIT_SEED"), "1"), 10, 64)
	ok(t, err)
	sum := &tally{states: map[string]int{}}
	var group errgroup.Group
	group.SetLimit(4)
	for i := range trials {
		first := blows[i%len(blows)]
		group.Go(func() error {
			t.Run(fmt.Sprintf("%d-%s", i, first.at), func(t *testing.T) {
				killAndRunAgain(t, on, first, rand.New(rand.NewPCG(seed, uint64(i))), sum)
			})
			return nil
		})
	}
	ok(t, group.Wait())
	t.Logf("seed %d: %d kills in %d of %d runs, %d uncertain; the receipt at each kill: %v",
		seed, sum.kills, sum.killedRuns, trials, sum.uncertain, sum.states)
	if sum.kills == 0 {
		t.Error("no supervisor was killed")
	}
}

func killAndRunAgain(t *testing.T, on host, first blow, random *rand.Rand, sum *tally) {
	turn := []backendtest.Step{{Work: time.Duration(random.IntN(2)) * 60 * time.Millisecond}}
	if first.at == crashtest.EndLine || random.IntN(3) == 0 {
		turn = append(turn, draft(), backendtest.Step{Work: afterDraft})
	}
	r := newTrial(t, on, turn...)
	r.Agent.CollapsePaste = random.IntN(2) == 0
	r.Agent.Tells = []backendtest.Channel{"", backendtest.ByOSC}[random.IntN(2)]
	if random.IntN(4) == 0 {
		r.Agent.Start = []backendtest.Step{{Ask: &backendtest.Dialog{Question: "Trust ${PWD}?", Options: []string{"No, exit", "Yes"}}}}
	}
	series := []blow{first}
	if random.IntN(3) == 0 {
		// The recovery is killed too.
		series = append(series, blow{crashtest.Begin, 150 * time.Millisecond})
	}
	var states []string
	for _, b := range series {
		// Short delays are likelier, as the narrow windows lie right after the moments.
		r.DieAt, r.DieAfter = b.at, time.Duration(math.Pow(random.Float64(), 3)*float64(b.reach))
		if _, killed := r.start().Wait(); killed {
			state := r.state()
			states = append(states, state)
			t.Logf("killed %v after %s: %s", r.DieAfter, r.DieAt, state)
		}
	}
	r.DieAt = ""
	res, _ := r.start().Wait()

	sum.Lock()
	for _, state := range states {
		sum.states[state]++
	}
	sum.kills, sum.killedRuns = sum.kills+len(states), sum.killedRuns+min(1, len(states))
	if res.Error != nil && errors.Is(res.Error, agent.ErrUncertain) {
		sum.uncertain++
	}
	sum.Unlock()

	r.wantSealedOnce(res)
	if agents := r.journal().Of(backendtest.Started); len(agents) != 1 {
		t.Errorf("%d agents were started", len(agents))
	}
	r.wantNothingLeft()
}

func (r *trial) state() string {
	o := r.operator()
	receipt, err := o.Find(r.ID)
	if err != nil {
		return "none"
	}
	if receipt.Cleanup != "" {
		return "clean-up " + string(receipt.Cleanup)
	}
	if _, err := o.Verify(r.ID); err == nil {
		return "sealed"
	}
	return string(receipt.Phase) + "/" + string(receipt.Delivery)
}
