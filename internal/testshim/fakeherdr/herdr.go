package fakeherdr

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/screen"
)

// The versions that the fake can play.
const (
	V08 = "0.8.2"
	V09 = "0.9.5"
)

// patience bounds each wait, with room for a badly loaded machine.
const patience = time.Minute

// Options choose a herdr.
type Options struct {
	// Version, if set, asks for the fake at that version even where there is a real herdr.
	Version string
	// Size is that of herdr's whole screen, of which a sidebar takes 26 columns
	// and the tabs one row. Zero means 120x40.
	Size screen.Size
}

// A Herdr is a private installation. Its methods fail the test if they cannot do their job.
type Herdr struct {
	// Socket is the path of the JSON socket.
	Socket string
	// Binary is a herdr command that reaches only this installation, whatever its environment.
	Binary string
	// Real is the path of the real program, or empty for the fake.
	Real string

	t      testing.TB
	dir    string
	server *exec.Cmd
}

// settings is what the fake's processes are told on their command line.
type settings struct {
	Dir, Version string
	Size         screen.Size
	// Test is the process with which a forgotten server ends.
	Test proctree.Process
	// Record says to keep the traffic for the schema check.
	Record bool
}

func (s settings) socket() string  { return filepath.Join(s.Dir, "herdr", "herdr.sock") }
func (s settings) frames() string  { return filepath.Join(s.Dir, "herdr", "herdr-client.sock") }
func (s settings) saved() string   { return filepath.Join(s.Dir, "herdr", "session.json") }
func (s settings) binary() string  { return filepath.Join(s.Dir, "bin", "herdr") }
func (s settings) traffic() string { return filepath.Join(s.Dir, "traffic") }

// Start is [Install] with the server running.
func Start(t testing.TB, opts Options) *Herdr {
	t.Helper()
	h := Install(t, opts)
	h.Start()
	return h
}

// Install makes a private herdr with its update checks off, and starts nothing.
// When the test ends its server is stopped, whoever started it.
func Install(t testing.TB, opts Options) *Herdr {
	t.Helper()
	h := &Herdr{t: t}
	var err error
	h.dir, err = os.MkdirTemp("/tmp", "herdr") //nolint:usetesting // TempDir can be too long for a socket.
	h.must(err)
	schema := os.Getenv("PANEKIT_TEST_HERDR_SCHEMA")
	s := settings{Dir: h.dir, Version: cmp.Or(opts.Version, V08), Size: cmp.Or(opts.Size, screen.Size{Cols: 120, Rows: 40}), Record: schema != ""}
	h.Socket, h.Binary = s.socket(), s.binary()
	t.Cleanup(func() {
		defer os.RemoveAll(h.dir)
		h.Stop()
		if s.Record && h.Real == "" {
			checkTraffic(t, schema, s.traffic())
		}
	})

	if opts.Version == "" {
		h.Real = os.Getenv("PANEKIT_TEST_HERDR")
	}
	command := quote(h.Real)
	if h.Real == "" {
		self, err := os.Executable()
		h.must(err)
		s.Test, err = proctree.Identify(os.Getpid())
		h.must(err)
		encoded, err := json.Marshal(s)
		h.must(err)
		command = quote(self) + " " + mainFlag + " " + quote(string(encoded))
	}
	script := fmt.Sprintf("#!/bin/sh\nunset HERDR_CONFIG_PATH HERDR_CLIENT_SOCKET_PATH HERDR_STARTUP_CWD ENV\n"+
		"export HOME=%[1]s XDG_CONFIG_HOME=%[1]s XDG_STATE_HOME=%[1]s SHELL=/bin/sh HERDR_SOCKET_PATH=%[2]s\nexec %[3]s \"$@\"\n",
		quote(h.dir), quote(h.Socket), command)
	config := fmt.Sprintf("onboarding = false\n[update]\nversion_check = false\nmanifest_check = false\n"+
		"[server]\nheadless_cols = %d\nheadless_rows = %d\n", s.Size.Cols, s.Size.Rows)
	h.must(cmp.Or(
		statefile.MkdirAll(filepath.Dir(h.Socket)),
		statefile.MkdirAll(filepath.Dir(h.Binary)),
		statefile.Write(filepath.Join(h.dir, "herdr", "config.toml"), []byte(config), statefile.Atomic),
		statefile.WriteScript(h.Binary, []byte(script)),
	))
	return h
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func (h *Herdr) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatalf("private herdr: %v", err)
	}
}

func (h *Herdr) await(what string, done func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatalf("private herdr: the server did not %s; does TestMain call fakeherdr.Main?", what)
		}
	}
}

// Env returns the variables, as NAME=value, by which a client finds this herdr.
func (h *Herdr) Env() []string {
	return []string{"HERDR_SOCKET_PATH=" + h.Socket, "HERDR_BIN_PATH=" + h.Binary, "XDG_CONFIG_HOME=" + h.dir}
}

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
	h.await("start", h.Running)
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
		h.await("stop", func() bool { _, err := os.Stat(h.Socket); return err != nil })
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

// A Fault is a misbehaviour that only the fake can be asked for.
type Fault string

// The values of a [Fault].
const (
	// Hang stops the main loop, so that only ping is answered.
	Hang Fault = "fake.hang"
	// Resume ends a Hang. The requests that have waited are then carried out.
	Resume Fault = "fake.resume"
	// DropStreams ends every observer's stream without a closing record.
	DropStreams Fault = "fake.drop_streams"
	// SkipFrame loses the next frame on its way to each observer.
	SkipFrame Fault = "fake.skip_frame"
)

// Inject makes the fake misbehave.
func (h *Herdr) Inject(fault Fault) {
	h.t.Helper()
	h.Call(string(fault), nil, nil)
}

// Control takes a terminal at a size, as a person's client would, and holds it
// until the test ends. It returns a function that scrolls back by so many lines,
// or forward if they are negative.
func (h *Herdr) Control(terminal string, size screen.Size) (scroll func(lines int)) {
	h.t.Helper()
	cmd := exec.Command(h.Binary, "terminal", "session", "control", terminal, "--cols", strconv.Itoa(size.Cols), "--rows", strconv.Itoa(size.Rows))
	stdin, err := cmd.StdinPipe()
	h.must(err)
	h.must(cmd.Start())
	h.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return func(lines int) {
		direction := "up"
		if lines < 0 {
			direction, lines = "down", -lines
		}
		h.must(json.NewEncoder(stdin).Encode(object{"type": "terminal.scroll", "direction": direction, "lines": lines}))
	}
}
