package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A way is one method of doing a row's job.
type way struct {
	name   string
	rounds int
	// do does the job once, checks the answer, and returns the time that counts.
	// Over the rounds phase spreads evenly from 0 to 1, for a method that polls.
	do    func(phase float64) time.Duration
	times []time.Duration
}

// interleave spreads each way's rounds over the same stretch of time, in a new
// order every round, so that other load on the machine slows them alike.
func (r *rig) interleave(ways ...*way) {
	most := 0
	for _, w := range ways {
		w.rounds, w.times = r.pick(w.rounds, min(w.rounds, 2)), nil
		most = max(most, w.rounds)
	}
	order := rand.New(rand.NewPCG(1, 1))
	for round := range most {
		for _, i := range order.Perm(len(ways)) {
			w := ways[i]
			if done := len(w.times); done*most <= round*w.rounds {
				r.sleep(time.Millisecond)
				if err := attempt(func() { w.times = append(w.times, w.do((float64(done)+0.5)/float64(w.rounds))) }); err != nil {
					failf("%s: %w", w.name, err)
				}
			}
		}
	}
}

func timed(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}

// percentile goes by nearest rank.
func (w *way) percentile(p float64) time.Duration {
	return slices.Sorted(slices.Values(w.times))[int(math.Ceil(p/100*float64(len(w.times))))-1]
}

func (w *way) median() time.Duration { return w.percentile(50) }

func (w *way) best() time.Duration { return slices.Min(w.times) }

func (w *way) spread() string { return span(w.median()) + ", p99 " + span(w.percentile(99)) }

// lead is how many times quicker w is than other.
func (w *way) lead(other *way) float64 { return float64(other.median()) / float64(w.median()) }

// A result is a line of the table of peers.
type result struct {
	what      string
	ours      *way
	baselines []*way
	// figure describes ours. Empty means its median.
	figure string
	// bytes, if set, turns medians into rates.
	bytes int
	// target is empty for a line that only informs.
	target string
	met    bool
}

func (r *rig) report(res result) {
	show := func(w *way) string {
		if res.bytes > 0 {
			return number(float64(res.bytes)/1e6/w.median().Seconds()) + " MB/s"
		}
		return span(w.median())
	}
	if res.figure == "" {
		res.figure = show(res.ours)
	}
	var baselines, leads []string
	for _, b := range res.baselines {
		baselines, leads = append(baselines, b.name+" "+show(b)), append(leads, number(res.ours.lead(b))+"x")
	}
	r.line(res.what, res.figure, strings.Join(baselines, "; "), strings.Join(leads, "; "), res.target, r.verdict(res.target, res.met))
}

func (r *rig) verdict(target string, met bool) string {
	switch {
	case target == "" || r.quick:
		return ""
	case met:
		return "yes"
	}
	return "**no**"
}

// number keeps two significant digits, and all of a whole part.
func number(x float64) string {
	if x == 0 {
		return "0"
	}
	return strconv.FormatFloat(x, 'f', max(0, 1-int(math.Floor(math.Log10(math.Abs(x))))), 64)
}

func span(d time.Duration) string {
	switch {
	case d >= time.Second:
		return number(d.Seconds()) + " s"
	case d >= time.Millisecond:
		return number(d.Seconds()*1e3) + " ms"
	}
	return number(d.Seconds()*1e6) + " µs"
}

func inBytes(n int) string {
	switch {
	case n >= 1000<<10:
		return fmt.Sprintf("%.3g MiB", float64(n)/(1<<20))
	case n >= 1000:
		return fmt.Sprintf("%.3g KiB", float64(n)/(1<<10))
	}
	return fmt.Sprint(n, " B")
}
