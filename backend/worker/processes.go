package worker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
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
// An agent of a known kind runs commands in another session. Of any other program, every process counts.
func shellJobs(processes []backend.Process, profile *agent.Profile) []backend.Process {
	var helpers []int
	for _, p := range processes {
		if profile.OwnProcess != nil && profile.OwnProcess.MatchString(p.Command) {
			helpers = append(helpers, p.Session)
		}
	}
	return slices.DeleteFunc(slices.Clone(processes), func(p backend.Process) bool {
		return profile.Kind != "" && !p.OwnSession || slices.Contains(helpers, p.Session)
	})
}

// firstStartAfter returns when the oldest of the jobs began that began after t, or the zero time.
func firstStartAfter(jobs []backend.Process, t time.Time) time.Time {
	for _, job := range jobs {
		if job.Started.After(t) {
			return job.Started
		}
	}
	return time.Time{}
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
