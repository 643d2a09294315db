package tmux_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/tmux"
)

func TestZeroOptionsGiveThisProgramsOwnServer(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(tmuxtest.Fake(t).Binary)+":"+os.Getenv("PATH"))
	first := must(tmux.New(tmux.Options{}))(t)
	ref := open(t, first, "job", sh("cat")).Ref()
	check(t, first.Close())

	for _, opts := range []tmux.Options{{}, {Owner: ref.Owner, Socket: ref.Socket}} {
		again := must(tmux.New(opts))(t)
		equal(t, "the panes", must(again.List(bound(t)))(t), []backend.Ref{ref})
		check(t, again.Close())
	}
	other := must(tmux.New(tmux.Options{Owner: filepath.Base(os.Args[0])}))(t)
	defer other.Close()
	equal(t, "the panes of a namesake", len(must(other.List(bound(t)))(t)), 0)
}

func TestOnlyOpenStartsAServer(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		for _, socket := range []string{"", tm.Server(t).Socket} {
			b := newBackend(t, tm, tmux.Options{Socket: socket})
			check(t, b.Preflight(bound(t)))
			equal(t, "the panes", len(must(b.List(bound(t)))(t)), 0)
			is(t, errOf(b.Attach(bound(t), backend.Ref{Address: b.Address(), Instance: "x", Pane: "%1"})), backend.ErrGone)
			is(t, errOf(b.Adopt(bound(t), "%1")), backend.ErrGone)
			check(t, b.Reap(bound(t), execspec.NewMarker()))
			is(t, errOf(os.Stat(serverOf(t, tm, b).Socket)), os.ErrNotExist)
			equal(t, "files", leftovers(t, b), []string(nil))
			check(t, open(t, b, "job", sh("cat")).Destroy(bound(t)))
		}
	})
}

func TestEnvironmentThatADeadOwnerLeftIsDeletedByAnother(t *testing.T) {
	tm := tmuxtest.Fake(t)
	dir := filepath.Join(must(newBackend(t, tm, tmux.Options{}).FilesPath())(t), "launch")
	t.Cleanup(func() { _ = os.RemoveAll(filepath.Dir(dir)) })
	cmd := must(execspec.Resolve(backend.Spec{Name: "job", Argv: sh("cat")}))(t)
	// An owner's death ends its claim in the same way.
	must(launcher.Prepare(dir, cmd, launcher.Options{}))(t).Release()

	must(newBackend(t, tm, tmux.Options{}).List(bound(t)))(t)
	is(t, errOf(os.Stat(filepath.Join(dir, "command.sh"))), os.ErrNotExist)
}

func TestServerEndsWithItsLastPaneAndLeavesNoFile(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := private(t, tm, tmux.Options{})
		for range 2 {
			pane, _ := recording(t, b, "job")
			check(t, pane.Paste(bound(t), "text"))
			running := process(t, server.PID(t))
			check(t, pane.Destroy(bound(t)))
			check(t, running.Wait(bound(t)))
			awaittest.Eventually(t, "no file is left", func() bool { return len(leftovers(t, b)) == 0 })
		}
	})
}

func TestExitedPaneLingersOnlySoLong(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := private(t, tm, tmux.Options{Linger: time.Second})
		pane := open(t, b, "job", sh("read -r _; exit 3"))
		running := process(t, server.PID(t))
		check(t, pane.Keys(bound(t), backend.Enter))
		check(t, running.Wait(bound(t)))
		equal(t, "the exit", must(pane.Wait(bound(t)))(t), backend.Exit(3))
		check(t, pane.Destroy(bound(t)))
	})
}

func unavailable(t *testing.T, opts tmux.Options, advice string) {
	t.Helper()
	opts.Owner = tmuxtest.Owner()
	b := must(tmux.New(opts))(t)
	defer b.Close()
	for _, err := range []error{b.Preflight(bound(t)), errOf(b.Open(bound(t), backend.Spec{Name: "job", Argv: sh("cat")}))} {
		if is(t, err, backend.ErrUnavailable); !strings.Contains(fmt.Sprint(err), advice) {
			t.Errorf("got error %v, want one that says %q", err, advice)
		}
	}
}

func TestUnusableBinaryOrSocketIsNamed(t *testing.T) {
	fake, dir := tmuxtest.Fake(t), t.TempDir()
	saying := func(text string) string {
		path := filepath.Join(dir, text)
		check(t, os.WriteFile(path, []byte("#!/bin/sh\necho "+text), 0o700))
		return path
	}
	file := fake.Server(t).Socket
	check(t, os.WriteFile(file, []byte("precious"), 0o600))
	unavailable(t, tmux.Options{Binary: filepath.Join(dir, "missing")}, "install tmux")
	unavailable(t, tmux.Options{Binary: saying("tmux 3.2")}, "too old")
	unavailable(t, tmux.Options{Binary: saying("tmux 2.9a")}, "too old")
	unavailable(t, tmux.Options{Binary: saying("hello")}, "is not tmux")
	unavailable(t, tmux.Options{Binary: fake.Binary, Socket: "/tmp/" + strings.Repeat("s", 103)}, "too long")
	unavailable(t, tmux.Options{Binary: fake.Binary, Socket: filepath.Join(fake.Server(t).Socket, "s")}, "create the directory")
	unavailable(t, tmux.Options{Binary: fake.Binary, Socket: file}, "not a socket")
	equal(t, "the file", string(must(os.ReadFile(file))(t)), "precious")
}

func TestBadOptionsAndRefsAreRefused(t *testing.T) {
	for _, opts := range []tmux.Options{{Patience: -1}, {Linger: -1}, {RingSize: -1}, {Owner: "\xff"}, {Owner: strings.Repeat("o", 1025)}} {
		is(t, errOf(tmux.New(opts)), backend.ErrInvalid)
	}
	b := newBackend(t, tmuxtest.Fake(t), tmux.Options{})
	for _, id := range []string{"", "job", "%", "%01", "%1 ; kill-server", "%1\n", "@1", "%99999999999"} {
		is(t, errOf(b.Adopt(bound(t), id)), backend.ErrInvalid)
		is(t, errOf(b.Attach(bound(t), backend.Ref{Address: b.Address(), Pane: id})), backend.ErrInvalid)
	}
}

func TestServerOfAnotherVersionIsRefusedAndUnharmed(t *testing.T) {
	all := tmuxtest.Real(t)
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		server := tm.Server(t)
		server.Pane(t, "cat", "-")
		liar := filepath.Join(t.TempDir(), "tmux")
		script := fmt.Sprintf("#!/bin/sh\ncase $* in *-V) echo tmux 9.9;; *) exec '%s' \"$@\";; esac", tm.Binary)
		writeScript(t, liar, script)
		for _, client := range append([]tmuxtest.Tmux{{Binary: liar}}, all...) {
			if client.Version != tm.Version {
				unavailable(t, tmux.Options{Binary: client.Binary, Socket: server.Socket}, "use the tmux that started it")
			}
		}
		equal(t, "the sessions", server.Run(t, "list-sessions", "-F", "#{session_name}"), "0")
	})
}

// writeScript leaves the writing to a child. Had we the file open while a parallel
// test forked, running it would fail as "text file busy".
func writeScript(t *testing.T, path, script string) {
	check(t, command(sh(`printf %s "$2" >"$1"; chmod +x "$1"`, path, script)).Run())
}

func TestSettingsThatWouldBreakUsOrTheServerAreRefused(t *testing.T) {
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		_, server := shared(t, tm)
		opts := tmux.Options{Binary: tm.Binary, Socket: server.Socket}
		server.Run(t, "set-option", "-s", "command-alias[99]", "send-keys=kill-pane")
		unavailable(t, opts, "replaces send-keys")
		server.Run(t, "set-option", "-su", "command-alias[99]", ";", "set-option", "-g", "window-size", "manual")
		if tm.Version >= "3.3" && tm.Version < "3.7" {
			unavailable(t, opts, "window-size is manual")
		} else {
			recording(t, newBackend(t, tm, opts), "job")
		}
		server.Run(t, "has-session")
	})
}

func TestPersonsConfigurationChangesNothing(t *testing.T) {
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		server.Run(t, "set-option", "-t", "0:", "destroy-unattached", "off")
		for _, setting := range []string{
			"base-index 1", "pane-base-index 1", "renumber-windows on", "remain-on-exit on", "synchronize-panes on",
			"destroy-unattached on", "detach-on-destroy off", "default-command false", "aggressive-resize on",
			"pane-border-status top", "-q pane-scrollbars on",
		} {
			server.Run(t, append([]string{"set-option", "-g"}, strings.Fields(setting)...)...)
		}
		for _, hook := range []string{"send-keys", "capture-pane", "new-session", "paste-buffer", "list-panes"} {
			server.Run(t, "set-hook", "-g", "after-"+hook, "display-message -p hooked")
		}
		server.Run(t, "set-environment", "-g", "CLAUDECODE", "1", ";", "set-environment", "-g", "KEY", "old")
		settings := func() string {
			return server.Run(t, "show-options", "-g", ";", "show-options", "-gw", ";", "show-options", "-s", ";", "show-environment", "-g")
		}
		before := settings()

		pane, input := recording(t, b, "job")
		returned := must(reopen(t, tm, b).Attach(bound(t), pane.Ref()))(t)
		equal(t, "the screen", must(returned.Snapshot(bound(t)))(t).Text(), "ready")
		equal(t, "the size", must(returned.Info(bound(t)))(t).Size.String(), "120x40")
		check(t, returned.Keys(bound(t), "a", backend.Enter))
		equal(t, "the input", input.received(t, pane), "a\r")
		env := must(b.Open(bound(t), backend.Spec{
			Name: "env", Argv: sh(`echo "$KEY,$CLAUDECODE,$TMUX_PANE,${TMUX%%,*}"`), Env: map[string]string{"KEY": "new"},
		}))(t)
		must(env.Wait(bound(t)))(t)
		equal(t, "the environment", shows(t, env, ",").Text(), "new,,"+env.Ref().Pane+","+server.Socket)
		check(t, env.Destroy(bound(t)))
		check(t, pane.Destroy(bound(t)))
		equal(t, "the server's settings", settings(), before)
	})
}

func TestOwnersOnOneServerKeepTheirOwnPanes(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		first, server := shared(t, tm)
		second := newBackend(t, tm, tmux.Options{Socket: server.Socket})
		theirs, input := recording(t, first, "job")
		ours, _ := recording(t, second, "job")
		equal(t, "the panes", must(second.List(bound(t)))(t), []backend.Ref{ours.Ref()})
		borrowed := theirs.Ref()
		borrowed.Address = second.Address()
		is(t, errOf(second.Attach(bound(t), borrowed)), backend.ErrGone)
		check(t, ours.Destroy(bound(t)))
		check(t, second.Close())
		equal(t, "their input", input.received(t, theirs), "")
	})
}
