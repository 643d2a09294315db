package fakeherdr

import (
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/panekit/panekit/internal/await/awaittest"
)

// Start starts the server. After [Herdr.Stop] it restores each pane as a shell with the same id.
func (h *Herdr) Start() {
	h.t.Helper()
	h.server = exec.Command(h.Binary, "server")
	h.server.Env = []string{"PATH=" + os.Getenv("PATH")}
	h.server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if h.Real == "" {
		h.server.Stderr = os.Stderr // for the race detector
	}
	h.must(h.server.Start())
	awaittest.Eventually(h.t, "the private herdr answers; does TestMain call fakeherdr.Main?", h.Running)
}

// Running reports whether a server answers.
func (h *Herdr) Running() bool { return h.Try("workspace.list", nil, nil) == nil }

// Stop stops the server, if there is one, which ends every pane and saves the layout.
func (h *Herdr) Stop() {
	h.t.Helper()
	if h.server != nil {
		h.Thaw()
	}
	if h.Try("server.stop", nil, nil) == nil {
		awaittest.Eventually(h.t, "the private herdr has stopped", func() bool { _, err := os.Stat(h.Socket); return err != nil })
	}
	if h.server != nil {
		// It may not have saved yet, or not have heard us.
		late := time.AfterFunc(patience/4, func() { _ = h.server.Process.Kill() })
		_ = h.server.Wait()
		late.Stop()
		h.server = nil
	}
}

// Kill kills the server that Start started, which leaves its sockets behind.
func (h *Herdr) Kill() {
	h.t.Helper()
	h.must(h.server.Process.Kill())
	_ = h.server.Wait()
	h.server = nil
}

// PID is that of the server that Start started.
func (h *Herdr) PID() int { return h.server.Process.Pid }

// Freeze suspends the server that Start started. Connections still succeed.
func (h *Herdr) Freeze() {
	h.t.Helper()
	h.must(h.server.Process.Signal(syscall.SIGSTOP))
	var status syscall.WaitStatus
	_, err := syscall.Wait4(h.PID(), &status, syscall.WUNTRACED, nil)
	h.must(err)
}

// Thaw undoes Freeze.
func (h *Herdr) Thaw() { _ = h.server.Process.Signal(syscall.SIGCONT) }
