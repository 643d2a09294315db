package fakeherdr

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/panekit/panekit/internal/execspec"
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
	command := execspec.Quote(h.Real)
	if h.Real == "" {
		self, err := os.Executable()
		h.must(err)
		s.Test, err = proctree.Identify(os.Getpid())
		h.must(err)
		encoded, err := json.Marshal(s)
		h.must(err)
		command = execspec.Quote(self) + " " + mainFlag + " " + execspec.Quote(string(encoded))
	}
	script := fmt.Sprintf("#!/bin/sh\nunset HERDR_CONFIG_PATH HERDR_CLIENT_SOCKET_PATH HERDR_STARTUP_CWD ENV\n"+
		"export HOME=%[1]s XDG_CONFIG_HOME=%[1]s XDG_STATE_HOME=%[1]s SHELL=/bin/sh HERDR_SOCKET_PATH=%[2]s\nexec %[3]s \"$@\"\n",
		execspec.Quote(h.dir), execspec.Quote(h.Socket), command)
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

func (h *Herdr) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatalf("private herdr: %v", err)
	}
}

// Env returns the variables, as NAME=value, by which a client finds this herdr.
func (h *Herdr) Env() []string {
	return []string{"HERDR_SOCKET_PATH=" + h.Socket, "HERDR_BIN_PATH=" + h.Binary, "XDG_CONFIG_HOME=" + h.dir}
}
