package herdr

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/secret"
)

// minVersion is the first version that is supported.
const minVersion = "0.8.2"

// startRetry is how often a starting server's socket is tried.
const startRetry = 5 * time.Millisecond

func checkVersion(what, version string) error {
	numbers := func(version string) []int {
		n := make([]int, 3)
		_, _ = fmt.Sscanf(version, "%d.%d.%d", &n[0], &n[1], &n[2]) // What is not a version is 0.0.0.
		return n
	}
	if slices.Compare(numbers(version), numbers(minVersion)) < 0 {
		return fmt.Errorf("%w: %s has version %.40q; herdr %s or later is needed", backend.ErrUnavailable, what, version, minVersion)
	}
	return nil
}

// check proves that the server is new enough, and that its main loop runs: a ping does not.
func (c client) check(ctx context.Context) error {
	version, err := call[string](ctx, c, "ping", params{}, "pong", "version")
	if err != nil {
		return err
	}
	if err := checkVersion("the server on "+c.socket, version); err != nil {
		return err
	}
	_, err = c.workspaces(ctx)
	return err
}

func (b *Backend) checkBinary(ctx context.Context, binary string) error {
	ctx, cancel := await.WithTimeout(ctx, b.opts.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, "--version")
	cmd.WaitDelay = b.opts.Timeout
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("run %s --version: %w", binary, err)
	}
	return checkVersion(binary, strings.TrimPrefix(strings.TrimSpace(string(out)), "herdr "))
}

// server returns a client of a working server. It starts one only if nothing listens.
func (b *Backend) server(ctx context.Context, s store, binary string) (client, error) {
	c := b.connect()
	if err := c.check(ctx); !notUp(err) {
		return c, err
	}
	// Two servers that start together can unlink each other's socket.
	unlock, err := s.lockServer(ctx)
	if err != nil {
		return c, err
	}
	defer unlock()
	c = b.connect()
	if err := c.check(ctx); !notUp(err) {
		return c, err
	}
	if c, err = b.startServer(ctx, s, binary); err != nil {
		return c, fmt.Errorf("%w: start %s server: %w", backend.ErrUnavailable, binary, err)
	}
	return c, nil
}

func (b *Backend) startServer(ctx context.Context, s store, binary string) (c client, err error) {
	if err := b.checkBinary(ctx, binary); err != nil {
		return c, err
	}
	// The server's errors go to a file. A pipe would break when this process ends, and that would end
	// the server.
	stderr, err := os.OpenFile(s.serverLockPath(), os.O_RDWR|os.O_TRUNC, 0)
	if err != nil {
		return c, err
	}
	defer stderr.Close()
	pid, err := b.spawnServer(ctx, binary, stderr)
	if err != nil {
		return c, err
	}
	server, _ := proctree.Identify(pid) // If it has gone already, it is not Running.
	starting, cancel := await.WithTimeout(context.WithoutCancel(ctx), b.opts.LostAfter)
	defer cancel()
	for starting.Err() == nil {
		running, _ := server.Running()
		c = b.connect()
		if err = c.check(ctx); !notUp(err) {
			return c, err
		}
		if !running {
			output, _ := io.ReadAll(io.NewSectionReader(stderr, 0, 500))
			return c, fmt.Errorf("it exited, saying %q", output)
		}
		if !await.Pause(ctx, startRetry) {
			return c, ctx.Err()
		}
	}
	return c, fmt.Errorf("it is not listening on %s after %v", c.socket, b.opts.LostAfter)
}

// spawnServer starts the server through a shell that leaves at once, so that it is
// not our child: it outlives us, and no goroutine could wait for it.
func (b *Backend) spawnServer(ctx context.Context, binary string, stderr *os.File) (pid int, err error) {
	// The server's environment becomes that of a person's shells, so it loses our
	// secrets, and the marks of our own agent and pane.
	clean, err := execspec.Resolve(backend.Spec{Name: backendName, Argv: []string{binary}, Dir: "/"})
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", `"$0" server >/dev/null & echo $!`, binary)
	cmd.Env = slices.DeleteFunc(clean.Env, func(entry string) bool {
		return strings.HasPrefix(entry, execspec.MarkerVar+"=") || secret.InVariable(entry)
	})
	cmd.Env = append(cmd.Env, socketVar+"="+b.opts.Socket, sessionVar+"="+sessionOf(b.opts.Socket))
	cmd.Dir, cmd.Stderr = clean.Dir, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	execspec.Disown(cmd)
	out, err := cmd.Output()
	pid, parseErr := strconv.Atoi(strings.TrimSpace(string(out)))
	return pid, cmp.Or(err, parseErr)
}
