package main

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/internal/bench/sample"
	"github.com/panekit/panekit/report"
)

// firstReport is the scripted agent's report on its first turn.
const firstReport = "Report on turn 1.\n"

func (r *rig) sealer() *report.ReportSealer {
	sealer := must(report.NewSealer(report.Options{StateDir: r.dir()}))
	r.closeAtEnd(sealer)
	return sealer
}

// sealing writes body, starts wait, and times it from the writing of the end line.
func (r *rig) sealing(sealer *report.ReportSealer, body string, wait func(*report.Slot) report.Report) time.Duration {
	dir := r.dir()
	slot := must(sealer.Prepare(dir, dir))
	file := must(os.Create(slot.Path()))
	defer file.Close()
	must(file.WriteString(body))
	written := make(chan time.Time, 1)
	time.AfterFunc(2*time.Millisecond, func() {
		written <- time.Now()
		_, _ = file.WriteString(slot.EndLine() + "\n") // Without it the wait fails.
	})
	sealed := wait(slot)
	took := time.Since(<-written)
	same("the sealed body", string(sealed.Body), body)
	must(slot.Cleanup())
	check(sealer.Remove(dir))
	return took
}

func (r *rig) awaitSeal(slot *report.Slot) report.Report { return must(slot.Wait(r.ctx)) }

func endLineToSeal(r *rig) {
	sealer, body := r.sealer(), sample.Prose(2<<10)
	ours := &way{name: "panekit", rounds: 200, do: func(float64) time.Duration { return r.sealing(sealer, body, r.awaitSeal) }}
	polled := &way{name: "1 s poll", rounds: 9, do: func(phase float64) time.Duration {
		return r.sealing(sealer, body, func(slot *report.Slot) report.Report {
			r.poll(reportPoll, phase, func() bool { return slot.State().Kind == report.Complete })
			return must(slot.Seal(r.ctx))
		})
	}}
	r.interleave(ours, polled)
	r.report(result{
		what: "End line written to sealed, by `Slot.Wait`", ours: ours, figure: ours.spread(), baselines: []*way{polled},
		target: "10 ms", met: ours.median() <= 10*time.Millisecond,
	})
}

// A cli runs paneworker with a state directory of its own.
type cli struct {
	r                   *rig
	state, dir, profile string
}

func (r *rig) cli() cli {
	r.paneworker()
	r.actor()
	return cli{r, r.dir(), r.dir(), r.file("scripted.toml", string(backendtest.ProfileFile()))}
}

func (c cli) argv(args ...string) []string {
	return slices.Concat([]string{c.r.paneworker(), "--state-dir", c.state}, args)
}

func (c cli) call(args ...string) string { return c.r.command(c.argv(args...)...) }

// taskArgs gives the arguments of run or batch, with a as the agent.
func (c cli) taskArgs(verb, host string, a backendtest.Agent, args ...string) []string {
	return slices.Concat([]string{verb, "--backend", host, "--agent", c.profile, "--dir", c.dir}, args, []string{"--"}, c.r.argv(a))
}

func wholeRun(r *rig) {
	c := r.cli()
	var ours []*way
	for _, name := range r.backends("herdr") {
		if name == "herdr" {
			r.startHerdr()
		}
		ours = append(ours, &way{name: name, rounds: 31, do: func(float64) time.Duration {
			return timed(func() { same("the report", c.call(c.taskArgs("run", name, telling(name), "hello")...), firstReport) })
		}})
	}
	peer := &way{name: "agentapi's waits", rounds: 3, do: func(phase float64) (took time.Duration) {
		r.scope(func(r *rig) {
			path := r.file("report.md", "")
			took = timed(func() {
				r.agentapiTalker(r.argv(backendtest.Agent{}), "PANEKIT_REPORT="+path, "PANEKIT_REPORT_END=end")("hello", phase)
			})
			same("the report", strings.TrimSuffix(string(must(os.ReadFile(path))), "end\n"), firstReport)
		})
		return took
	}}
	r.interleave(append(ours, peer)...)
	targets := map[string]time.Duration{"subprocess": 60 * time.Millisecond, "tmux": 120 * time.Millisecond}
	for _, w := range ours {
		res := result{what: "Whole `paneworker run`, instant agent, " + w.name, ours: w, baselines: []*way{peer}}
		if target, ok := targets[w.name]; ok {
			res.target, res.met = span(target), w.median() <= target
		}
		r.report(res)
	}
}
