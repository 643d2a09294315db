package backendtest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

func preflightStartsNothing(h *harness) {
	h.ok(h.b.Preflight(h.ctx))
	h.lists(h.b)
	if h.b.Address().Backend == "" {
		h.Error("Address does not name the backend")
	}
}

func shortProgramLosesNoOutput(h *harness) {
	for _, lines := range []int{0, 0, 0, 3000} {
		pane := h.open("short", move{Print: "first\r\n"}, move{Flood: lines}, move{Print: "last"}, exit(0))
		h.exits(pane, 0)
		want := "first\r\n" + numberedLines(lines) + "last"
		snap := must(pane.Snapshot(h.ctx))(h)
		rows := strings.Split(want, "\r\n")
		h.equal("the screen after Wait", snap.Text(), strings.Join(rows[max(0, len(rows)-snap.Size.Rows):], "\n"))
		if output := h.drain(pane, ""); !h.Repaints {
			h.sameBytes("the output", string(output.Raw), want)
			h.equal("Missed", output.Missed, false)
		}
		h.ok(pane.Destroy(h.ctx))
	}
}

func exitStatusIsTheShells(h *harness) {
	panes := map[backend.Exit]backend.Pane{}
	for want, moves := range map[backend.Exit]puppet{
		0:   {exit(0)},
		1:   {exit(1)},
		127: {exit(127)},
		255: {exit(255)},
		137: {{Raise: syscall.SIGKILL}},
		143: {{Raise: syscall.SIGTERM}},
		// Nobody is there to type fg, so Ctrl-Z must neither end the program nor hang it.
		7: {{Raise: syscall.SIGTSTP}, exit(7)},
	} {
		panes[want] = h.open(want.String(), moves...)
	}
	for want, pane := range panes {
		h.exits(pane, want)
		h.exits(pane, want)
	}
}

// awkwardTexts would each be changed, or run, by a shell or a multiplexer that read them.
func awkwardTexts() []string {
	return []string{
		"", " two  words ", "-n", "--", ";", `a\;`, `'single' "double" \`, "$HOME ${PATH} ~ * ?", "$(touch ran) `touch ran`",
		"#{pane_id} #(touch ran) %1 %s", "a=b", "line\nline\n\n", "\t\r\x01\x1b[31m\x7f", "日本語 🚀", "\xff\xfe\x81",
		strings.Repeat("twenty kilobytes ", 1200),
	}
}

func argvDirAndEnvArriveExactly(h *harness) {
	dir := h.path("a dir 'with' \"$(touch ran)\" #{x}; 日本\n")
	h.ok(os.Mkdir(dir, 0o700))
	env := map[string]string{}
	for i, text := range awkwardTexts() {
		env[fmt.Sprint("SUITE_", i)] = text
	}
	spec := backend.Spec{Name: "exact", Dir: dir, Env: env, Label: "a 'label' #(touch ran);", Kind: "claude", Marker: rand.Text()}
	_, found := h.launch(spec, awkwardTexts()...)
	h.equal("the arguments", found.Args, awkwardTexts())
	h.equal("the directory", found.Dir, dir)
	h.hasEnv(found, env)
	if !slices.ContainsFunc(found.Env, func(entry string) bool { return strings.Contains(entry, spec.Marker) }) {
		h.Error("Spec.Marker is not in the program's environment")
	}
	if exists(dir+"/ran") || exists("ran") {
		h.Error("something ran a command out of the Spec's text")
	}

	_, found = h.launch(backend.Spec{Name: "here"})
	h.equal("the default directory", found.Dir, must(syscall.Getwd())(h))

	// Shells drop or rewrite these names. Each must arrive or be refused.
	for _, name := range []string{"A.B", "IFS", "PPID"} {
		spec := h.spec(name, exit(0))
		spec.Env = map[string]string{name: "kept"}
		pane, err := h.b.Open(h.ctx, spec)
		if err != nil {
			h.is("Open with the variable "+name, err, backend.ErrInvalid)
			continue
		}
		h.exits(pane, 0)
		_, found = h.launch(spec)
		h.hasEnv(found, spec.Env)
	}
}

func (h *harness) hasEnv(found launched, want map[string]string) {
	h.Helper()
	for name, value := range want {
		got, ok := lookupEnv(found.Env, name)
		if !ok {
			h.Errorf("$%s did not arrive", name)
		}
		h.sameBytes("$"+name, got, value)
	}
}

func (h *harness) lacksEnv(found launched, unwanted map[string]string) {
	h.Helper()
	for name, value := range unwanted {
		if slices.Contains(found.Env, name+"="+value) {
			h.Errorf("the program inherited %s=%s", name, value)
		}
	}
}

func (h *harness) setenv(env map[string]string) {
	for name, value := range env {
		h.Setenv(name, value)
	}
}

func enclosingMarkersAreScrubbed(h *harness) {
	// A server that this pane starts keeps an environment that is stale by the next.
	h.Setenv("SUITE_KEY", "old")
	h.start("first")
	markers := map[string]string{"CLAUDECODE": "1", "TMUX_PANE": "%98765", "HERDR_PANE_ID": "w98765:p1", "TERM": "dumb"}
	kept := map[string]string{"SUITE_KEY": "new", "CLAUDE_CONFIG_DIR": h.dir}
	h.setenv(markers)
	h.setenv(kept)
	_, found := h.launch(backend.Spec{Name: "scrubbed"})
	h.lacksEnv(found, markers)
	h.hasEnv(found, kept)

	onPurpose := map[string]string{"CLAUDECODE": "1", "TERM": "vt100", "SUITE_KEY": "newer"}
	_, found = h.launch(backend.Spec{Name: "on purpose", Env: onPurpose})
	h.hasEnv(found, onPurpose)
}

func inheritIsAnAllowlist(h *harness) {
	listed, unlisted := map[string]string{"SUITE_LISTED": "1"}, map[string]string{"SUITE_UNLISTED": "1"}
	h.setenv(listed)
	h.setenv(unlisted)
	set := map[string]string{"SUITE_SET": "1"}
	_, found := h.launch(backend.Spec{Name: "some", Inherit: []string{"SUITE_LISTED", "SUITE_UNSET"}, Env: set})
	h.hasEnv(found, listed)
	h.hasEnv(found, set)
	h.lacksEnv(found, unlisted)
	h.lacksEnv(found, map[string]string{"SUITE_UNSET": ""})

	_, found = h.launch(backend.Spec{Name: "none", Inherit: []string{}})
	h.lacksEnv(found, listed)
	if term, _ := lookupEnv(found.Env, "TERM"); term == "" {
		h.Error("the program has no TERM")
	}
}

func badSpecStartsNothing(h *harness) {
	h.touch("plain")
	type spec = backend.Spec
	for what, spoil := range map[string]func(*spec){
		"no name":              func(s *spec) { s.Name = "" },
		"a long name":          func(s *spec) { s.Name = strings.Repeat("n", 257) },
		"no argv":              func(s *spec) { s.Argv = nil },
		"an empty program":     func(s *spec) { s.Argv = []string{""} },
		"a missing program":    func(s *spec) { s.Argv = []string{h.path("missing")} },
		"a program off PATH":   func(s *spec) { s.Argv, s.Env = []string{"sh"}, map[string]string{"PATH": h.dir} },
		"a plain file":         func(s *spec) { s.Argv = []string{h.path("plain")} },
		"a directory to run":   func(s *spec) { s.Argv = []string{h.dir} },
		"NUL in an argument":   func(s *spec) { s.Argv = append(s.Argv, "a\x00b") },
		"a missing directory":  func(s *spec) { s.Dir = h.path("missing") },
		"a file for directory": func(s *spec) { s.Dir = h.path("plain") },
		"an unnamed variable":  func(s *spec) { s.Env = map[string]string{"": "x"} },
		"= in a variable name": func(s *spec) { s.Env = map[string]string{"A=B": "x"} },
		"NUL in a variable":    func(s *spec) { s.Env = map[string]string{"A": "a\x00b"} },
		"a negative size":      func(s *spec) { s.Size = screen.Size{Cols: -1, Rows: 24} },
		"half a size":          func(s *spec) { s.Size = screen.Size{Cols: 80} },
		"a huge size":          func(s *spec) { s.Size = screen.Size{Cols: 100000, Rows: 100000} },
		"a short marker":       func(s *spec) { s.Marker = "short" },
		"a punctuated marker":  func(s *spec) { s.Marker = "long enough, but not a word" },
		"an unknown placement": func(s *spec) { s.Placement = 99 },
	} {
		bad := h.spec(what, move{Mark: h.path("started")})
		spoil(&bad)
		h.is("Open with "+what, errOf(h.b.Open(h.ctx, bad)), backend.ErrInvalid)
	}
	h.lists(h.b)
	h.equal("programs started", len(h.read("started")), 0)
}

func infoIsTrue(h *harness) {
	for asked, want := range map[screen.Size]screen.Size{{}: {Cols: 120, Rows: 40}, {Cols: 71, Rows: 23}: {Cols: 71, Rows: 23}} {
		pane, found := h.launch(backend.Spec{Name: fmt.Sprint(asked.Cols), Size: asked})
		if !h.InexactSize {
			h.equal("the size that the program started with", found.Size, want)
		}
		h.hasSize(pane, found.Size)
		info := must(pane.Info(h.ctx))(h)
		h.equal("Info.PID", info.PID, found.PID)
		h.equal("whether the program has no pid", info.PID == 0, h.NoProcesses)
		h.equal("Info.Repaints", info.Repaints, h.Repaints)
		h.equal("Info.Reattached", info.Reattached, false)
		h.equal("the Ref's address", pane.Ref().Address, h.b.Address())
		h.alive(pane)
	}
}

func (h *harness) hasSize(pane backend.Pane, want screen.Size) {
	h.Helper()
	h.equal("Info.Size", must(pane.Info(h.ctx))(h).Size, want)
	snap := must(pane.Snapshot(h.ctx))(h)
	h.equal("the snapshot's size", snap.Size, want)
	h.equal("the snapshot's rows", len(snap.Lines), want.Rows)
}

func resize(h *harness) {
	pane := h.open("resized", move{ShowSizes: true})
	before := h.shows(pane, "size ").Size
	sizes := []screen.Size{{Cols: 61, Rows: 17}, {Cols: 200, Rows: 60}}
	if h.NoResize {
		h.is("Resize", pane.Resize(h.ctx, sizes[0]), errors.ErrUnsupported)
		h.hasSize(pane, before)
		return
	}
	for _, bad := range []screen.Size{{Cols: 80}, {Cols: -1, Rows: -1}, {Cols: 100000, Rows: 100000}} {
		h.is(fmt.Sprint("Resize to ", bad), pane.Resize(h.ctx, bad), backend.ErrInvalid)
	}
	h.hasSize(pane, before)
	for _, size := range sizes {
		h.ok(pane.Resize(h.ctx, size))
		h.shows(pane, fmt.Sprintf("size %dx%d.", size.Cols, size.Rows))
		h.hasSize(pane, size)
	}
}

func beside(h *harness) {
	if h.NewBeside == nil {
		spec := h.spec("beside")
		spec.Placement = backend.Beside
		h.is("Open beside", errOf(h.b.Open(h.ctx, spec)), errors.ErrUnsupported)
		h.lists(h.b)
		return
	}
	h.b = h.own(h.NewBeside(h.T))
	first, _ := h.launch(backend.Spec{Name: "first", Placement: backend.Beside, Label: "first"})
	second, _ := h.launch(backend.Spec{Name: "second", Placement: backend.Beside})
	h.lists(h.b, first, second)
	h.ok(first.Destroy(h.ctx))
	h.lists(h.b, second)
	h.alive(second)
}
