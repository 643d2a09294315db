package main

import (
	"cmp"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
	"github.com/panekit/panekit/internal/testshim/faketmux"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
)

func TestMain(m *testing.M) {
	backendtest.Main()
	fakeherdr.Main()
	faketmux.Main()
	testscript.Main(m, map[string]func(){"paneworker": main, "scripted": scripted})
}

// scripted is the command "scripted NAME": the agent whose script is $WORK/NAME.json, or
// one of the stock ones. It keeps its journal in $WORK/journal.
func scripted() {
	work, name := os.Getenv("WORK"), os.Args[1]
	report := backendtest.Step{Report: backendtest.Whole}
	allow := &backendtest.Dialog{Question: "Allow the command make?", Options: []string{"Yes", "Yes, and don't ask again", "No"}}
	a, stock := map[string]backendtest.Agent{
		"quick": {},
		"gated": {Default: []backendtest.Step{{Say: "At the gate."}, {Await: filepath.Join(work, "gate")}, report}},
		"asks":  {Default: []backendtest.Step{{Ask: allow}, report}},
	}[name]
	if !stock {
		data, err := os.ReadFile(filepath.Join(work, name+".json"))
		if err = cmp.Or(err, json.Unmarshal(data, &a)); err != nil {
			log.Fatal(err)
		}
	}
	a.Journal = backendtest.Journal(filepath.Join(work, "journal"))
	os.Args = append(a.Argv(), os.Args[2:]...)
	backendtest.Main()
}

// A site is a place to run paneworker from which it can reach no server or state but the test's.
type site struct {
	work, runtime string
	// backend is the value for --backend.
	backend string
	tmux    tmuxtest.Tmux
	herdr   *fakeherdr.Herdr
	env     []string
}

// newSite prepares work for a host: subprocess, faketmux, tmux (a real one) or herdr.
func newSite(t testing.TB, work, host string) *site {
	t.Helper()
	s := &site{work: work, backend: strings.TrimPrefix(host, "fake")}
	var err error
	s.runtime, err = os.MkdirTemp("/tmp", "pw") //nolint:usetesting // t.TempDir can be too long for a socket
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(s.runtime) })
	ours, err := exec.LookPath("paneworker")
	must(t, err)
	path := []string{filepath.Dir(ours), s.runtime, "/usr/bin", "/bin"}
	s.env = []string{
		"WORK=" + work, "HOME=" + s.runtime, "BIN=" + filepath.Dir(ours), "BACKEND=" + s.backend, "PATH=" + strings.Join(path, ":"),
		"PANEKIT_STATE_DIR=" + filepath.Join(work, ".state"), "PANEKIT_RUNTIME_DIR=" + s.runtime,
		"HERDR_SOCKET_PATH=" + filepath.Join(s.runtime, "none.sock"), "LANG=C.UTF-8", "SHELL=/bin/sh",
		"GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
	}
	switch host {
	case "faketmux":
		s.useTmux(t, tmuxtest.Fake(t))
	case "tmux":
		s.useTmux(t, tmuxtest.Real(t)[0])
	case "herdr":
		s.herdr = fakeherdr.Start(t, fakeherdr.Options{})
		s.env = append(s.env, s.herdr.Env()...)
	}
	must(t, os.WriteFile(filepath.Join(work, "scripted.toml"), backendtest.ProfileFile(), 0o600))
	return s
}

func (s *site) useTmux(t testing.TB, tm tmuxtest.Tmux) {
	t.Helper()
	s.tmux = tm
	must(t, os.Symlink(tm.Binary, filepath.Join(s.runtime, "tmux")))
	t.Cleanup(func() {
		for _, server := range s.servers() {
			_, _ = server.Try("kill-server")
		}
	})
}

// servers returns a server for each tmux socket that there is.
func (s *site) servers() (all []tmuxtest.Server) {
	sockets, _ := filepath.Glob(filepath.Join(s.runtime, "tmux-*.sock"))
	for _, socket := range sockets {
		all = append(all, tmuxtest.Server{Tmux: s.tmux, Socket: socket})
	}
	return all
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command("paneworker", args...)
	cmd.Dir, cmd.Env = s.work, s.env
	return cmd
}

// run runs paneworker, which must succeed, and returns its stdout.
func (s *site) run(t testing.TB, args ...string) string {
	t.Helper()
	var said strings.Builder
	cmd := s.command(args...)
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("paneworker %q: %v\n%s", args, err, said.String()[max(0, said.Len()-4000):])
	}
	return string(out)
}

func (s *site) write(t testing.TB, name, text string) {
	t.Helper()
	path := filepath.Join(s.work, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func (s *site) journal(t testing.TB) backendtest.Entries {
	t.Helper()
	entries, err := backendtest.Journal(filepath.Join(s.work, "journal")).Read()
	must(t, err)
	return entries
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
