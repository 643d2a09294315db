package worker_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/report"
)

// runUnknown runs, with no profile, a program that echoes one line and then does work.
func runUnknown(t *testing.T, work func(context.Context, *backendtest.Process)) (*rig, worker.Result) {
	t.Parallel()
	program := func(ctx context.Context, p *backendtest.Process) backend.Exit {
		fmt.Fprint(p, "you: ")
		for in := bufio.NewReader(p); ; {
			char, _, err := in.ReadRune()
			if err != nil {
				return 1
			} else if char == '\r' {
				break
			}
			fmt.Fprint(p, string(char))
		}
		fmt.Fprint(p, "\r\nOn it.\r\n")
		work(ctx, p)
		<-ctx.Done()
		return 0
	}
	r := rigOn(t, backendtest.NewMemory(backendtest.MemoryOptions{Programs: map[string]backendtest.Program{"unknown": program}}))
	return r, r.run(worker.Task{Command: []string{"unknown"}, Dir: r.dir, Prompt: "Describe it", ReportGrace: brief})
}

func TestTickingClockIsNotWork(t *testing.T) {
	r, res := runUnknown(t, func(ctx context.Context, p *backendtest.Process) {
		for now := time.Now(); ctx.Err() == nil; now = now.Add(time.Second) {
			fmt.Fprint(p, "\r", now.Format(time.TimeOnly))
			time.Sleep(brief)
		}
	})
	r.wantFailure(res, worker.NoReport, report.ErrNoReport)
}

func TestLongAnswerOnTheAlternateScreenComesFromTheFile(t *testing.T) {
	answer := strings.Repeat("A line that scrolls away.\r\n", 5000)
	r, res := runUnknown(t, func(_ context.Context, p *backendtest.Process) {
		fmt.Fprint(p, "\x1b[?1049h", answer)
		if err := os.WriteFile(p.Getenv("PANEKIT_REPORT"), []byte(answer+p.Getenv("PANEKIT_REPORT_END")), 0o600); err != nil {
			t.Error(err)
		}
	})
	r.equal("that the report is the answer", res.Report != nil && string(res.Report.Body) == answer, true)
}
