package live_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
	"github.com/panekit/panekit/screen"
)

// The binary runs in a person's pane, and is left to find out which multiplexer that is.
func TestPaneworkerSealsAReportFromInsideAMultiplexer(t *testing.T) {
	matrix(t, panes()[1:], func(t *testing.T, c cell) {
		for _, place := range []string{"apart", "beside"} {
			t.Run(place, func(t *testing.T) {
				release := make(chan struct{})
				// The rig's own backend goes unused.
				r := cell{c.agent, "subprocess"}.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
					steps := mockmodel.Obey(d)
					steps[0].Hold = release
					return steps
				})
				files := t.TempDir()
				read := func(name string) string {
					data, _ := os.ReadFile(filepath.Join(files, name))
					return string(data)
				}
				t.Cleanup(func() { t.Logf("stderr:\n%s", read("stderr")) })
				beside := place == "beside"
				host := map[string]func(string) multiplexer{"tmux": r.inTmux, "herdr": r.inHerdr}[c.backend](r.callerScript(files, beside))

				r.until("the prompt to arrive", func() bool { return len(r.model.Deliveries()) > 0 || read("status") != "" })
				host.wantAgent(beside)
				close(release)
				r.until("paneworker to end", func() bool { return read("status") != "" })
				if status, body := read("status"), read("stdout"); status != "0\n" || body != mockmodel.ReportBody {
					t.Errorf("status %q and report %q", status, body)
				}
				r.delivered(fourLines)
				if want := fmt.Sprintf(`"backend":%q`, c.backend); !strings.Contains(read("runs"), want) {
					t.Errorf("no %s in %s", want, read("runs"))
				}
				host.wantCallerAlone()
			})
		}
	})
}

// callerScript runs paneworker, leaves what came of it in the directory files, and stays.
func (r *rig) callerScript(files string, beside bool) (path string) {
	// The private herdr's XDG directories would hide the mock's settings from OpenCode.
	script := fmt.Sprintf("cd %s\nunset XDG_CONFIG_HOME XDG_STATE_HOME\nexport LANG=C.UTF-8 PANEKIT_STATE_DIR=\"$PWD/state\"\n", execspec.Quote(files))
	run := fmt.Sprintf("paneworker run --agent %s --dir %s --beside=%t --timeout 2m", r.agent, execspec.Quote(r.dir), beside)
	for name, value := range r.env {
		script += fmt.Sprintf("export %s=%s\n", name, execspec.Quote(value))
		run += " --env " + name
	}
	path = filepath.Join(files, "caller.sh")
	r.write(path, script+run+" "+execspec.Quote(fourLines)+" >stdout 2>stderr\nstatus=$?\npaneworker ls --json >runs\necho $status >status\nread _\n")
	return path
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for !done() {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-r.ctx.Done():
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A multiplexer is a person's server, whose one pane is the caller.
type multiplexer struct {
	wantAgent       func(beside bool)
	wantCallerAlone func()
}

func (r *rig) inTmux(script string) multiplexer {
	dir, err := os.MkdirTemp("", "tmux") // TempDir can be too long for a socket.
	r.must(err)
	tmux := func(args ...string) ([]byte, error) {
		return exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", dir + "/socket"}, args...)...).CombinedOutput()
	}
	r.Cleanup(func() {
		_, _ = tmux("kill-server")
		_ = os.RemoveAll(dir)
	})
	_, err = tmux("new-session", "-d", "-s", "own", "-x", "200", "-y", "50", "sh", script)
	r.must(err)
	// Each pane is its left column, and whether it has the focus.
	want := func(panes string) {
		r.Helper()
		if got, err := tmux("list-panes", "-s", "-t", "=own", "-F", "#{?pane_left,right,left} #{pane_active}"); err != nil || string(got) != panes {
			r.Errorf("panes = %q, %v, want %q", got, err, panes)
		}
	}
	return multiplexer{
		wantAgent: func(beside bool) {
			want(map[bool]string{false: "left 1\n", true: "left 1\nright 0\n"}[beside])
		},
		wantCallerAlone: func() { want("left 1\n") },
	}
}

func (r *rig) inHerdr(script string) multiplexer {
	h := fakeherdr.Start(r.T, fakeherdr.Options{Size: screen.Size{Cols: 226, Rows: 50}})
	caller := h.Pane(h.Run("sh", script))
	return multiplexer{
		wantAgent: func(beside bool) {
			panes := h.Panes()
			i := slices.IndexFunc(panes, func(p fakeherdr.Pane) bool { return p.ID != caller.ID })
			if len(panes) != 2 {
				r.Fatalf("panes = %+v, want the caller and the agent", panes)
			}
			pane := panes[i]
			if (pane.Tab == caller.Tab) != beside || (pane.Workspace == caller.Workspace) != beside || pane.Focused || !strings.HasPrefix(pane.Label, r.agent+": Check") {
				r.Errorf("the agent is %+v, and the caller %+v", pane, caller)
			}
			// The sidebar is drawn from this list.
			r.until("herdr to list the agent", func() bool {
				var listed struct{ Agents []fakeherdr.Pane }
				h.Call("agent.list", nil, &listed)
				return slices.ContainsFunc(listed.Agents, func(p fakeherdr.Pane) bool { return p.ID == pane.ID && p.Agent == r.agent })
			})
			r.Logf("herdr's view: %+v", h.Pane(pane.ID))
		},
		wantCallerAlone: func() {
			if panes := h.Panes(); len(panes) != 1 || panes[0].Terminal != caller.Terminal || len(h.Workspaces()) != 1 {
				r.Errorf("panes = %+v, want only the caller", panes)
			}
		},
	}
}
