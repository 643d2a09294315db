// Package status hears the state that an agent reports itself, on any backend:
// through herdr's "pane report-agent" contract, or from the agent's hooks.
//
//	bridge, err := status.Open(privateDir)
//	defer bridge.Close()
//	// Start the agent with bridge.Env(false) in its environment.
//	report, err := bridge.Changed(ctx, 0)
//
// The variables lead to a POSIX sh shim, which appends to files in that directory.
// There is no port or secret, and it needs no listener. It takes
//
//	pane report-agent PANE --source S --agent A --state idle|working|blocked|unknown
//	    [--message M] [--seq N] [--agent-session-id ID]
//	pane release-agent PANE --source S --agent A [--seq N]
//	pane report-agent-session PANE --source S --agent A [--seq N] [--agent-session-id ID]
//	hook idle|working|blocked|failed|waiting|session [JSON]
//
// with flags in any order, as "--k v" or "--k=v". A pane command exits 0 once it
// is on disk, 1 if it cannot be written or is report-metadata, and 2 if it is refused.
// herdr's --agent-session-path and --session-start-source are taken and ignored.
// A hook prints nothing and always exits 0; of its JSON, an argument or else
// standard input, only session_id or thread-id is kept.
//
// Reports are ordered by launch and then by seq, for each source. A new process
// or session id that counts from the start again is a new launch, and a late
// report from the same launch or an older one is dropped.
package status

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/statefile"
)

// ErrClosed means that the bridge was closed.
var ErrClosed = errors.New("status bridge is closed")

const (
	shimFile     = "panekit-status"
	notifierFile = "bell"
	// repairEvery is how soon a shim that is deleted or altered in mid-run is put back.
	repairEvery = 15 * time.Second
)

// A Bridge listens to one pane's agent. It is safe for concurrent use.
type Bridge struct {
	dir       string
	notifier  *statefile.Notifier
	stop      context.CancelFunc
	listening sync.WaitGroup

	mu      sync.Mutex
	spool   *spool
	changed await.Change
	closed  bool
}

// Open installs or repairs the shim in dir, which it makes private, and reads what
// was reported while nobody listened: at least the last 768 reports. Give each pane a
// directory of its own, and keep one Bridge open on it at a time.
func Open(dir string) (*Bridge, error) {
	b, err := open(dir, repairEvery)
	if err != nil {
		return nil, fmt.Errorf("open the status bridge in %q: %w", dir, err)
	}
	return b, nil
}

func open(dir string, repairEvery time.Duration) (b *Bridge, err error) {
	if dir == "" {
		return nil, errors.New("it needs a directory of its own")
	}
	b = &Bridge{}
	if b.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := statefile.MkdirAll(b.dir); err != nil {
		return nil, err
	}
	if err := b.install(); err != nil {
		return nil, err
	}
	if b.notifier, err = statefile.Listen(filepath.Join(b.dir, notifierFile)); err != nil {
		return nil, err
	}
	if b.spool, err = openSpool(b.dir); err != nil {
		return nil, errors.Join(err, b.notifier.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	b.stop = stop
	b.listening.Go(func() { b.listen(ctx, repairEvery) })
	return b, nil
}

// install does not make b.dir: if that has gone, the run has been cleaned up.
func (b *Bridge) install() error {
	if err := os.Mkdir(filepath.Join(b.dir, spoolDir), 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return installShim(filepath.Join(b.dir, shimFile))
}

func (b *Bridge) listen(ctx context.Context, repairEvery time.Duration) {
	for ctx.Err() == nil {
		// On the clock's beat, hundreds of idle bridges cost one wake-up.
		period, cancel := context.WithDeadline(ctx, time.Now().Truncate(repairEvery).Add(repairEvery))
		for b.notifier.Wait(period) == nil {
			b.Current()
		}
		<-period.Done()
		cancel()
		if ctx.Err() == nil {
			_ = b.install() // Tried again next time; meanwhile the caller has the screen.
			b.Current()
		}
	}
}

// Env returns the variables that lead an agent to the shim. PANEKIT_STATUS is its
// path, for hooks. Unless the pane is in a real herdr, whose own variables must
// stay, there are also HERDR_ENV, HERDR_PANE_ID and HERDR_BIN_PATH.
func (b *Bridge) Env(insideHerdr bool) map[string]string {
	shim := filepath.Join(b.dir, shimFile)
	if insideHerdr {
		return map[string]string{"PANEKIT_STATUS": shim}
	}
	return map[string]string{"PANEKIT_STATUS": shim, "HERDR_ENV": "1", "HERDR_PANE_ID": paneID, "HERDR_BIN_PATH": shim}
}

// Current returns the state after every call of the shim that has returned, or
// the last one known if the bridge is closed.
func (b *Bridge) Current() Report {
	b.mu.Lock()
	defer b.mu.Unlock()
	report := &b.spool.Ledger.Report
	if was := report.Seq; !b.closed {
		_ = b.spool.catchUp() // What cannot be read now is read next time.
		if report.Seq != was {
			b.changed.Announce()
		}
	}
	return *report
}

// Changed blocks until the report's Seq is above seq, and returns it. Reports
// that come close together may be seen as one: see [Report.Worked].
func (b *Bridge) Changed(ctx context.Context, seq uint64) (Report, error) {
	for {
		b.mu.Lock()
		report, changed, closed := b.spool.Ledger.Report, b.changed.Next(), b.closed
		b.mu.Unlock()
		switch {
		case report.Seq > seq:
			return report, nil
		case closed:
			return report, ErrClosed
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return report, ctx.Err()
		}
	}
}

// Close stops listening and ends every wait with [ErrClosed]. The shim goes on
// keeping reports for the next [Open]. Close is idempotent.
func (b *Bridge) Close() error {
	b.stop()
	b.listening.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil
	}
	b.closed = true
	b.changed.Announce()
	return b.notifier.Close()
}
