package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/secret"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/subprocess"
)

// logsDir holds, in the run's directory, the output of headless attempts that failed.
const logsDir = "logs"

// maxEvents limits the stdout of a print mode that gives events, which hold every tool's output too.
const maxEvents = 256 << 20

// A headlessRun runs the agent's print mode, and seals its stdout if it exits 0.
type headlessRun struct {
	parts
	profile *agent.Profile
	launch  agent.Launch
}

// run returns an error, and no ending, if the run is to be left as it is.
func (h headlessRun) run(ctx context.Context, job subprocess.Job) (ending, error) {
	out, err := h.execute(ctx, job)
	if events := h.profile.EventsFor(h.launch); events != nil {
		if out.TailDropped > 0 {
			_, out.Tail, _ = strings.Cut(out.Tail, "\n") // the rest of an event
		}
		out.Stdout, out.Tail = events.Answer(out.Stdout), events.Plain(out.Tail)
	}
	end := ending{screen: lastLines(out.Tail, 40)}
	if out.WorkDir != "" {
		end.file = h.keepLogs(out.WorkDir)
	}
	refusal, refused := h.profile.ReadFailure(out.Stdout, out.Tail)
	switch left := whyEnded(ctx); {
	case err != nil && errors.Is(left, ErrDetach):
		end.cause = because(context.Canceled, "the run was stopped, as a headless one cannot be left running")
	case err != nil:
		end.cause = cmp.Or(left, err)
	case out.Exit != 0:
		failure := agent.Failure(lastLines(out.Tail, 10))
		end.cause = fmt.Errorf("%w (%v)", turnError(failure), out.Exit)
		end.last = agent.Status{State: screen.Exited, Exit: out.Exit, Reset: failure.Reset}
	case refused:
		end.cause = turnError(refusal)
	case out.StdoutTooLarge:
		end.cause = fmt.Errorf("%w: the answer is larger than the limit of %d bytes", report.ErrNoReport, job.MaxResult)
	default:
		return h.sealAnswer(out, end)
	}
	return end, nil
}

func (h headlessRun) sealAnswer(out subprocess.Result, end ending) (ending, error) {
	slot := h.files.slot
	rep, err := sealedOrNil(slot.SealBytes(out.Stdout))
	switch {
	case err != nil && slot.State().Kind == report.Complete:
		return ending{}, fmt.Errorf("%w; the answer waits in %s", err, slot.Path())
	case rep == nil:
		end.cause = cmp.Or(err, fmt.Errorf("%w: the agent printed nothing as its answer", report.ErrNoReport))
		return end, nil
	}
	h.events.sealed(h.store.current(), rep)
	end.report, end.warning = rep, jobsWarning(shellJobs(out.Ended, h.profile), 0, h.secrets.mask)
	return end, nil
}

// execute runs the agent, and keeps the run within reach of other commands meanwhile.
func (h headlessRun) execute(ctx context.Context, job subprocess.Job) (out subprocess.Result, err error) {
	h.files.backUp()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		out, err = subprocess.Run(ctx, job)
	}()
	// If the run cannot be stored again its seal fails too, which leaves the answer in the task's directory.
	for h.serveUntilRemoved(ended) {
		if h.restore() != nil {
			break
		}
	}
	<-ended
	return out, err
}

// serveUntilRemoved takes requests, and judges shell commands, until ended closes or the run's files are removed. It reports whether they were.
func (h headlessRun) serveUntilRemoved(ended <-chan struct{}) bool {
	serving, stop := context.WithCancel(context.Background())
	wait := h.control.start(serving, &requestHandler{parts: h.parts})
	stopJudging := agent.JudgeCommands(h.launch)
	beat := time.NewTicker(heartbeat)
	for !await.Closed(ended) && !h.files.wereRemoved() {
		select {
		case <-ended:
		case <-beat.C:
		}
	}
	beat.Stop()
	stopJudging()
	stop()
	wait()
	return h.files.wereRemoved()
}

// keepLogs copies a failed attempt's output, masked, out of the private directory, and says where to.
func (h headlessRun) keepLogs(workDir string) string {
	dir := filepath.Join(h.store.dir(), logsDir, strconv.Itoa(h.store.current().Attempt))
	for _, name := range []string{"stdout.log", "stderr.log"} {
		if err := copyMasked(filepath.Join(dir, name), filepath.Join(workDir, name), h.secrets.mask); err != nil {
			h.events.warn("the agent's output is not kept", err)
			return ""
		}
	}
	return dir
}

func copyMasked(to, from string, mask *secret.Masker) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if err := statefile.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	return statefile.WriteFrom(to, func(w io.Writer) error { return mask.Copy(w, source) }, statefile.Atomic)
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
