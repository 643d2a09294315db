package fakeherdr_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

// With PANEKIT_TEST_HERDR set these tests run on real herdr, which is what ties the fake to it.

type object = map[string]any

func TestMain(m *testing.M) {
	fakeherdr.Main()
	m.Run()
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

var eventually = awaittest.Eventually

func shows(t *testing.T, h *fakeherdr.Herdr, pane, text string) {
	t.Helper()
	eventually(t, pane+" shows "+text, func() bool { return strings.Contains(h.Screen(pane), text) })
}

func code(err error) string {
	if refusal, ok := errors.AsType[*fakeherdr.Error](err); ok {
		return refusal.Code
	}
	return ""
}

// apply starts a script in a new tab of the first workspace.
func apply(h *fakeherdr.Herdr, cwd, script string) string {
	var result struct {
		Layout struct{ Root fakeherdr.Pane }
	}
	h.Call("layout.apply", object{"workspace_id": "w1", "root": object{"type": "pane", "cwd": cwd, "command": []string{"sh", "-c", script}}}, &result)
	return result.Layout.Root.ID
}

func TestConnectionCarriesOneRequestOfLimitedSize(t *testing.T) {
	h := fakeherdr.Start(t, fakeherdr.Options{})
	const ping = `{"id":"1","method":"ping","params":{}}` + "\n"
	for sent, want := range map[string]int{ping + ping: 1, strings.Repeat(" ", 1<<20) + ping: 0, "\xff" + ping: 0} {
		conn, err := net.Dial("unix", h.Socket)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(conn, sent)
		replies, _ := io.ReadAll(conn)
		equal(t, "replies", bytes.Count(replies, []byte("\n")), want)
		_ = conn.Close()
	}
}

func TestRefusalsHaveCodes(t *testing.T) {
	h := fakeherdr.Start(t, fakeherdr.Options{})
	pane := h.Run()
	equal(t, "the codes", []string{
		code(h.Try("no.method", nil, nil)),
		code(h.Try("pane.get", object{"pane_id": "w9:p1"}, nil)),
		code(h.Try("pane.send_keys", object{"pane_id": pane, "keys": []string{"home"}}, nil)),
		code(h.Try("layout.apply", object{"workspace_id": "w1", "root": object{"type": "pane", "command": []string{"/missing"}}}, nil)),
	}, []string{"invalid_request", "pane_not_found", "invalid_key", "layout_apply_failed"})
}

func TestMissingDirectoryBecomesHome(t *testing.T) {
	h := fakeherdr.Start(t, fakeherdr.Options{})
	h.Run()
	shows(t, h, apply(h, "/missing", `[ . -ef "$HOME" ] && echo at home; cat`), "at home")
}

func TestIdleShellIsItsOwnForegroundAndTakesItsWorkspaceAlong(t *testing.T) {
	h := fakeherdr.Start(t, fakeherdr.Options{})
	pane := h.Run()
	h.Type(pane, "echo u''p\n")
	shows(t, h, pane, "up")
	var result struct {
		Info struct {
			Shell      int                 `json:"shell_pid"`
			Foreground []struct{ PID int } `json:"foreground_processes"`
		} `json:"process_info"`
	}
	h.Call("pane.process_info", object{"pane_id": pane}, &result)
	equal(t, "the foreground", result.Info.Foreground, []struct{ PID int }{{result.Info.Shell}})
	h.Type(pane, "exit\n")
	eventually(t, "the workspace has gone", func() bool { return len(h.Workspaces()) == 0 })
	equal(t, "the next id", h.Run(), "w2:p1")
}

func TestSplitChangesNoPtyButTheSizeOfLaterOnes(t *testing.T) {
	h := fakeherdr.Start(t, fakeherdr.Options{})
	first := h.Pane(h.Run())
	const sizes = `while read -r word; do echo "$word" $(stty size); done`
	// herdr learns the first pane's rectangle when it next draws.
	spawnsAt := func(size string) (pane string) {
		eventually(t, "a new pane is "+size, func() bool {
			pane = apply(h, "/", sizes)
			h.Type(pane, "x\n")
			shows(t, h, pane, "x ")
			return strings.Contains(h.Screen(pane), size)
		})
		return pane
	}
	second := spawnsAt("39 94")
	h.Call("pane.move", object{"pane_id": second, "destination": object{"type": "tab", "tab_id": first.Tab, "target_pane_id": first.ID, "split": "right"}}, nil)
	equal(t, "the rectangle", h.Rects(first.ID)[second], fakeherdr.Rect{X: 73, Y: 1, Width: 47, Height: 39})
	spawnsAt("39 47")
	h.Type(second, "moved\n")
	shows(t, h, second, "moved 39 94")
}

func TestCommandLineReportsByExitStatus(t *testing.T) {
	h := fakeherdr.Install(t, fakeherdr.Options{})
	run := func(args ...string) (status int, stdout string) {
		cmd := exec.Command(h.Binary, args...)
		out, _ := cmd.Output()
		return cmd.ProcessState.ExitCode(), string(out)
	}
	exits := func(want int, args ...string) {
		t.Helper()
		status, _ := run(args...)
		equal(t, strings.Join(args, " "), status, want)
	}
	exits(1, "terminal", "session", "observe", "term_0")
	h.Start()
	exits(1, "server")
	exits(2, "pane", "nonsense")
	status, out := run("terminal", "session", "observe", "term_0")
	equal(t, "observing no terminal", []any{status, strings.Contains(out, `"terminal.closed"`)}, []any{0, true})
}
