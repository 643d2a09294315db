package worker

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/secret"
)

// startedSince returns the living processes that a pane's program began after a time.
// A backend that has no processes to list gives none.
func startedSince(ctx context.Context, pane backend.Pane, since time.Time) ([]backend.Process, error) {
	lister, ok := pane.(backend.ProcessLister)
	if !ok {
		return nil, nil
	}
	ctx, cancel := await.WithTimeout(ctx, lastLook)
	defer cancel()
	all, err := lister.Processes(ctx)
	return slices.DeleteFunc(all, func(p backend.Process) bool { return p.Started.Before(since) }), err
}

// shellJobs returns the processes that are the model's commands, and not the agent's own helpers.
func shellJobs(processes []backend.Process, ownProcess *regexp.Regexp) []backend.Process {
	return slices.DeleteFunc(slices.Clone(processes), func(p backend.Process) bool {
		return !p.OwnSession || ownProcess != nil && ownProcess.MatchString(p.Command)
	})
}

const (
	// briefJob is how long a young process gets to end by itself after a run has succeeded. An agent
	// may run one of its own as the turn ends: OpenCode has git take a snapshot.
	briefJob     = time.Second
	briefJobPoll = 20 * time.Millisecond
)

// lastingJobs waits, for briefJob at most, until none of the jobs is younger than that. It returns those that are left.
func lastingJobs(ctx context.Context, jobs []backend.Process, lookAgain func() []backend.Process) []backend.Process {
	ctx, cancel := context.WithTimeout(ctx, briefJob)
	defer cancel()
	isYoung := func(p backend.Process) bool { return time.Since(p.Started) < briefJob }
	for slices.ContainsFunc(jobs, isYoung) && await.Pause(ctx, briefJobPoll) {
		jobs = lookAgain()
	}
	return jobs
}

// jobsWarning names the shell jobs that end with the agent. told is how many the
// agent itself says that it has. The warning is empty if there are none.
func jobsWarning(jobs []backend.Process, told int, mask *secret.Masker) string {
	const (
		opening  = "the agent finished with shell jobs still running, which are ended"
		maxNames = 8
		maxWidth = 160
	)
	var names []string
	for _, job := range jobs {
		// A secret that has been cut short may no longer be recognised, so the mask comes first.
		name := fmt.Sprintf("%q", ansi.Truncate(mask.Mask(job.Command), maxWidth, "…"))
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	switch {
	case len(names) > maxNames:
		return fmt.Sprintf("%s: %s and %d more", opening, strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	case len(names) > 0:
		return opening + ": " + strings.Join(names, ", ")
	case told > 0:
		return fmt.Sprintf("%s: %d by its own count", opening, told)
	}
	return ""
}
