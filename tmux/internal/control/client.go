package control

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// quitGrace is how long a client gets to leave by itself. Killed halfway through
// its greeting it could crash the server, but asked to leave a frozen server it never does.
const quitGrace = 250 * time.Millisecond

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

func startClient(tmux *exec.Cmd) (*client, error) {
	c := &client{tmux: tmux, minder: exec.Command("/bin/sh", "-c", "read -r _; kill 0")}
	c.minder.Dir, c.minder.Env = "/", []string{}
	c.minder.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := c.minder.StdinPipe(); err != nil {
		return nil, err
	}
	if err := c.minder.Start(); err != nil {
		return nil, err
	}
	if err := c.startTmux(); err != nil {
		c.killGroup()
		return nil, err
	}
	return c, nil
}

func (c *client) startTmux() error {
	theirIn, stdin, inErr := os.Pipe()
	stdout, theirOut, outErr := os.Pipe()
	defer theirIn.Close()
	defer theirOut.Close()
	c.stdin, c.stdout = stdin, stdout
	err := errors.Join(inErr, outErr)
	if err == nil {
		c.tmux.Stdin, c.tmux.Stdout, c.tmux.Stderr = theirIn, theirOut, &c.stderr
		c.tmux.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: c.minder.Process.Pid}
		c.tmux.WaitDelay = quitGrace
		err = c.tmux.Start()
	}
	if err != nil {
		c.closePipes()
	}
	return err
}

func (c *client) closePipes() {
	_ = c.stdin.Close()
	_ = c.stdout.Close()
}

func (c *client) stop() {
	_ = c.tmux.Process.Signal(syscall.SIGTERM)
	c.closePipes()
	kill := time.AfterFunc(quitGrace, func() { _ = c.tmux.Process.Kill() })
	_ = c.tmux.Wait()
	kill.Stop()
	c.killGroup()
}

// killGroup is safe because the group's id is the minder's, which is ours until reaped.
func (c *client) killGroup() {
	_ = syscall.Kill(-c.minder.Process.Pid, syscall.SIGKILL)
	_ = c.minder.Wait()
}
