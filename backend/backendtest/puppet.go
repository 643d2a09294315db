package backendtest

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

// A puppet is the suite's program. It makes its moves in order, then stays until
// it is ended. It tells what it saw through files, which no backend can colour.
type puppet []move

// A move has one field set.
type move struct {
	Print string `json:",omitempty"`
	// Flood prints that many numbered lines.
	Flood int `json:",omitempty"`
	// Await waits for a file to exist.
	Await string `json:",omitempty"`
	// Mark adds a byte to a file.
	Mark string `json:",omitempty"`
	// Dump writes a launched to a file.
	Dump string `json:",omitempty"`
	// Record copies input to a file from here on.
	Record string `json:",omitempty"`
	// Hold locks a file for life. Unlike a pid, a lock is not kept by a zombie.
	Hold string `json:",omitempty"`
	// ShowSizes prints the size at each change, and makes no further move.
	ShowSizes bool `json:",omitempty"`
	Stubborn  bool `json:",omitempty"`
	// ClearEnv leaves no environment for what is spawned next.
	ClearEnv bool `json:",omitempty"`
	// MarkTerm marks a file at each TERM, and lives on.
	MarkTerm string         `json:",omitempty"`
	Spawn    puppet         `json:",omitempty"`
	Raise    syscall.Signal `json:",omitempty"`
	Exit     *backend.Exit  `json:",omitempty"`
}

// launched is how a puppet found itself started.
type launched struct {
	Args, Env []string
	Dir       string
	PID       int
	Size      screen.Size
}

// strayLife bounds what a failed test can leave running.
const strayLife = 10 * time.Minute

func exit(status backend.Exit) move { return move{Exit: &status} }

func (moves puppet) argv() []string { return command("puppet", moves) }

func (moves puppet) run(ctx context.Context, p *Process) backend.Exit {
	ctx, cancel := context.WithTimeout(ctx, strayLife)
	defer cancel()
	for _, m := range moves {
		var err error
		switch {
		case m.Exit != nil:
			return *m.Exit
		case m.Raise != 0:
			if p.host.raise(m.Raise); m.Raise != syscall.SIGTSTP {
				return signalled(m.Raise)
			}
		case m.Hold != "":
			lock := flock.New(m.Hold)
			defer lock.Close()
			err = lock.Lock()
		default:
			err = m.make(ctx, p)
		}
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return p.fail(err)
		}
	}
	<-ctx.Done()
	return signalled(syscall.SIGTERM)
}

func (m move) make(ctx context.Context, p *Process) (err error) {
	switch {
	case m.Print != "":
		_, err = io.WriteString(p, m.Print)
	case m.Flood > 0:
		_, err = io.WriteString(p, numberedLines(m.Flood))
	case m.Await != "":
		err = awaitFile(ctx, m.Await)
	case m.Mark != "":
		err = appendFile(m.Mark, []byte{'x'})
	case m.Dump != "":
		// Unlike JSON, gob keeps bytes that are not UTF-8.
		var data bytes.Buffer
		if err = gob.NewEncoder(&data).Encode(launched{p.Args, p.Env, p.Dir, p.host.pid(), p.Size()}); err == nil {
			err = appendFile(m.Dump, data.Bytes())
		}
	case m.Record != "":
		var f *os.File
		if f, err = os.Create(m.Record); err == nil {
			go func() {
				defer f.Close()
				_, _ = io.Copy(f, p)
			}()
		}
	case m.ShowSizes:
		for ctx.Err() == nil {
			size := p.Size()
			fmt.Fprintf(p, "\x1b[H\x1b[2Jsize %dx%d.", size.Cols, size.Rows)
			select {
			case <-p.Resized:
			case <-ctx.Done():
			}
		}
	case m.Stubborn:
		p.host.ignoreSignals()
	case m.ClearEnv:
		os.Clearenv()
	case m.MarkTerm != "":
		terms := make(chan os.Signal, 1)
		signal.Notify(terms, syscall.SIGTERM)
		go func() {
			for range terms {
				_ = appendFile(m.MarkTerm, []byte{'x'})
			}
		}()
	case m.Spawn != nil:
		_, err = p.host.spawn(m.Spawn.argv())
	}
	return err
}

func numberedLines(n int) string {
	var text []byte
	for i := range n {
		text = fmt.Appendf(text, "line %07d of a flood of output\r\n", i)
	}
	return string(text)
}
