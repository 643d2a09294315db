package control

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/panekit/panekit/internal/proctree"
)

// quitGrace is how long a client gets to exit by itself before it is killed. Killing it while it
// connects could crash the server. Yet it never exits by itself if the server is stopped.
const quitGrace = 250 * time.Millisecond

// A Config says how to attach.
type Config struct {
	// Tmux must attach with -C and the pause-after flag.
	Tmux *exec.Cmd
	// Beat is the pace at which the server is checked on. See [Beats].
	Beat time.Duration
	// Parting is a shell command with its $1, $2 and so on. If this process dies it
	// runs before tmux can notice, and the client is ended after it.
	Parting []string
}

// A client is a running "tmux -C" that cannot outlive this process.
//
// Left behind with output unread, such a client stays attached for good and can
// block the panes. So it shares a process group with a shell that waits on a pipe
// which only we hold, and ends the group when that closes.
type client struct {
	tmux, minder  *exec.Cmd
	stdin, stdout *os.File
	stderr        bytes.Buffer
}

func startClient(config Config) (*client, error) {
	theirIn, stdin, inErr := os.Pipe()
	stdout, theirOut, outErr := os.Pipe()
	for _, end := range []*os.File{theirIn, stdin, stdout, theirOut} {
		defer end.Close()
	}
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}

	// The shell keeps the pipes open for a moment after the signal. If they close with it,
	// while output is queued for the client, a tmux 3.2a server can abort.
	script, args := "read -r _; "+config.Parting[0]+"; trap '' TERM; kill 0; exec sleep 0.1", config.Parting[1:]
	c := &client{tmux: config.Tmux, minder: exec.Command("/bin/sh", append([]string{"-c", script, "sh"}, args...)...)}
	c.minder.Dir, c.minder.Env, c.minder.ExtraFiles = c.tmux.Dir, c.tmux.Env, []*os.File{stdin, stdout}
	c.minder.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := c.minder.StdinPipe(); err != nil {
		return nil, err
	}
	if err := c.minder.Start(); err != nil {
		return nil, err
	}

	c.stdin, inErr = proctree.NonBlocking(stdin)
	c.stdout, outErr = proctree.NonBlocking(stdout)
	err := errors.Join(inErr, outErr)
	if err == nil {
		c.tmux.Stdin, c.tmux.Stdout, c.tmux.Stderr = theirIn, theirOut, &c.stderr
		c.tmux.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: c.minder.Process.Pid}
		c.tmux.WaitDelay = quitGrace
		err = c.tmux.Start()
	}
	if err != nil {
		c.release()
		return nil, err
	}
	return c, nil
}

// release closes every copy of our ends of the pipes.
func (c *client) release() {
	_ = c.stdin.Close()
	_ = c.stdout.Close()
	_ = c.minder.Process.Kill()
	_ = c.minder.Wait()
}

func (c *client) stop() {
	_ = c.tmux.Process.Signal(syscall.SIGTERM)
	c.release()
	kill := time.AfterFunc(quitGrace, func() { _ = c.tmux.Process.Kill() })
	defer kill.Stop()
	_ = c.tmux.Wait()
}
