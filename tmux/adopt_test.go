package tmux_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux"
)

func awaitText(t testing.TB, server tmuxtest.Server, id, text string) {
	t.Helper()
	awaittest.Eventually(t, "tmux shows "+text, func() bool { return strings.Contains(server.Run(t, "capture-pane", "-p", "-t", id), text) })
}

const (
	prompt = "prompt>"
	// agent says "ready" in a way that its echoed command does not.
	agent = `sh -c 'echo rea""dy; exec cat'`
)

func personsShell(t *testing.T, server tmuxtest.Server) string {
	id := server.Pane(t, "env", "PS1="+prompt, "ENV=", "sh", "-i")
	awaitText(t, server, id, prompt)
	return id
}

// underShell starts the agent from a person's prompt, and adopts its pane.
func underShell(t *testing.T, b *tmux.Backend, server tmuxtest.Server) backend.Pane {
	id := personsShell(t, server)
	server.Run(t, "send-keys", "-t", id, agent, "Enter")
	awaitText(t, server, id, "ready")
	return must(b.Adopt(bound(t), id))(t)
}

func prompts(t *testing.T, pane backend.Pane, times int) {
	t.Helper()
	until(t, pane, "the prompt", func(s *screen.Snapshot) bool { return strings.Count(s.Text(), prompt) >= times })
}

// runsNothing asserts that a command is refused, and that the shell has run none.
func runsNothing(t *testing.T, server tmuxtest.Server, pane backend.Pane, causes ...error) {
	t.Helper()
	proof := filepath.Join(t.TempDir(), "ran")
	causes = append(causes, backend.ErrNotSent)
	is(t, pane.Paste(bound(t), "touch "+proof+"\n"), causes...)
	is(t, pane.Write(bound(t), []byte("touch "+proof+"\n")), causes...)
	is(t, pane.Keys(bound(t), backend.Enter), causes...)
	word := filepath.Base(filepath.Dir(proof))
	server.Run(t, "send-keys", "-t", pane.Ref().Pane, `echo do""ne`+word, "Enter")
	shows(t, pane, "done"+word)
	is(t, errOf(os.Stat(proof)), os.ErrNotExist)
}

func TestShellGetsNothingMeantForTheProgramThatQuit(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		pane := underShell(t, b, server)
		equal(t, "liveness", pane.Liveness(bound(t)).State, backend.Alive)
		check(t, pane.Paste(bound(t), "hello\n"))
		shows(t, pane, "hello\nhello")

		check(t, syscall.Kill(program(t, pane).PID, syscall.SIGKILL))
		equal(t, "the exit", must(pane.Wait(bound(t)))(t), backend.ExitUnknown)
		equal(t, "liveness", pane.Liveness(bound(t)).State, backend.Dead)
		runsNothing(t, server, pane, backend.ErrExited)
		runsNothing(t, server, must(reopen(t, tm, b).Attach(bound(t), pane.Ref()))(t), backend.ErrExited)
	})
}

func TestPipelineWhoseHeadHasExitedIsAdopted(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		id := personsShell(t, server)
		server.Run(t, "send-keys", "-t", id, `sh -c 'echo $$' | sh -c 'read head; while kill -0 $head 2>&-; do sleep 0.01; done; echo rea""dy; exec cat /dev/tty'`, "Enter")
		awaitText(t, server, id, "ready")
		pane := must(b.Adopt(bound(t), id))(t)
		equal(t, "liveness", pane.Liveness(bound(t)).State, backend.Alive)
		check(t, pane.Paste(bound(t), "hello\n"))
		shows(t, pane, "hello\nhello")

		check(t, pane.Keys(bound(t), "C-d"))
		equal(t, "the exit", must(pane.Wait(bound(t)))(t), backend.ExitUnknown)
		runsNothing(t, server, pane, backend.ErrExited)
	})
}

func TestShellGetsNothingWhileTheProgramIsSuspended(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		pane := underShell(t, b, server)
		check(t, pane.Keys(bound(t), "C-z"))
		prompts(t, pane, 2)
		runsNothing(t, server, pane)
		equal(t, "liveness", pane.Liveness(bound(t)).State, backend.Alive)
		server.Run(t, "send-keys", "-t", pane.Ref().Pane, "fg", "Enter")
		awaittest.Eventually(t, "it takes input again", func() bool { return pane.Paste(bound(t), "back\n") == nil })
		shows(t, pane, "back\nback")
	})
}

func TestJobThatTookTheAdoptedProgramsPlaceGetsNothing(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		suspended := underShell(t, b, server)
		check(t, suspended.Keys(bound(t), "C-z"))
		prompts(t, suspended, 2)

		id := server.Pane(t, sh(agent+"; export PS1='"+prompt+"' ENV=; exec sh -i")...)
		awaitText(t, server, id, "ready")
		quit := must(b.Adopt(bound(t), id))(t)
		check(t, quit.Keys(bound(t), "C-d"))
		prompts(t, quit, 1)

		for _, pane := range []backend.Pane{suspended, quit} {
			server.Run(t, "send-keys", "-t", pane.Ref().Pane, `sh -c 'echo oth""er; exec cat'`, "Enter")
			shows(t, pane, "other")
			is(t, pane.Paste(bound(t), "for the agent\n"), backend.ErrNotSent)
		}
		equal(t, "the suspended one's liveness", suspended.Liveness(bound(t)).State, backend.Alive)
		equal(t, "the other's liveness", quit.Liveness(bound(t)).State, backend.Dead)
	})
}

func TestShellThatFollowsAWrappedProgramGetsNothing(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		for _, c := range []struct {
			before, then string
			typed        bool
		}{
			{then: "exec sh -i"}, {then: "sh -i; :"}, {before: "trap '' TSTP; ", then: "exec sh -i"},
			{then: "exec sh -i", typed: true}, {then: "sh -i; :", typed: true},
		} {
			wrapper := c.before + agent + "; export PS1='next''" + prompt + "' ENV=; " + c.then
			var id string
			if c.typed {
				id = personsShell(t, server)
				server.Run(t, "send-keys", "-t", id, "sh -c "+execspec.Quote(wrapper), "Enter")
			} else {
				id = server.Pane(t, sh(wrapper)...)
			}
			awaitText(t, server, id, "ready")
			pane := must(b.Adopt(bound(t), id))(t)
			check(t, pane.Keys(bound(t), "C-d"))
			shows(t, pane, "next"+prompt)
			equal(t, "liveness", pane.Liveness(bound(t)).State, backend.Dead)
			runsNothing(t, server, pane, backend.ErrExited)
			equal(t, "the exit", must(pane.Wait(bound(t)))(t), backend.ExitUnknown)
		}
	})
}

func TestShellAdoptedAtItsPromptIsFollowedButGetsNothing(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		id := personsShell(t, server)
		pane := must(b.Adopt(bound(t), id))(t)
		runsNothing(t, server, pane, backend.ErrExited)
		server.Run(t, "send-keys", "-t", id, "exec "+agent, "Enter")
		shows(t, pane, "ready")
		is(t, pane.Paste(bound(t), "text"), backend.ErrExited, backend.ErrNotSent)
		server.Run(t, "send-keys", "-t", id, "C-d")
		drain(t, pane)
		equal(t, "the exit", must(pane.Wait(bound(t)))(t), backend.ExitUnknown)
	})
}

func TestDeadPaneOnShowIsExitedAndSurvivesAPaste(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		id := server.Pane(t, sh("stty -echo; read -r _; exit 6")...)
		server.Run(t, "set-option", "-p", "-t", id, "remain-on-exit", "on")
		early := must(b.Adopt(bound(t), id))(t)
		server.Run(t, "send-keys", "-t", id, "Enter")
		awaittest.Eventually(t, "tmux has the status", func() bool {
			// A tmux built with utempter can miss a child's exit until another's.
			server.Pane(t, "true", "-")
			return server.Show(t, id, "#{pane_dead_status}") == "6"
		})
		for _, pane := range []backend.Pane{early, must(reopen(t, tm, b).Adopt(bound(t), id))(t)} {
			is(t, pane.Paste(bound(t), "text"), backend.ErrExited, backend.ErrNotSent)
			equal(t, "liveness", pane.Liveness(bound(t)).State, backend.Dead)
		}
		equal(t, "the exit", must(must(reopen(t, tm, b).Adopt(bound(t), id))(t).Wait(bound(t)))(t), backend.Exit(6))
	})
}

func TestSignalThatEndedAPersonsPaneIsItsExit(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		id := server.Pane(t, sh("stty -echo; read -r _; kill -9 $$")...)
		server.Run(t, "set-option", "-p", "-t", id, "remain-on-exit", "on", ";", "send-keys", "-t", id, "Enter")
		if tm.Version < "3.3" {
			t.Skip("this tmux does not tell the signal")
		}
		awaittest.Eventually(t, "tmux has the signal", func() bool {
			server.Pane(t, "true", "-")
			return server.Show(t, id, "#{pane_dead_signal}") != ""
		})
		equal(t, "the exit", must(must(b.Adopt(bound(t), id))(t).Wait(bound(t)))(t), backend.Exit(137))
	})
}

func TestInputThatWouldReachSynchronisedPanesIsRefused(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		input, siblings := newRecorder(t), newRecorder(t)
		id, siblingID := server.Pane(t, input.argv()...), server.Pane(t, siblings.argv()...)
		server.Run(t, "join-pane", "-d", "-s", siblingID, "-t", id, ";", "set-option", "-w", "-t", id, "synchronize-panes", "on")
		awaitText(t, server, id, "ready")
		awaitText(t, server, siblingID, "ready")
		pane, sibling := must(b.Adopt(bound(t), id))(t), must(b.Adopt(bound(t), siblingID))(t)
		is(t, pane.Keys(bound(t), "x"), backend.ErrNotSent)
		is(t, pane.Paste(bound(t), "x"), backend.ErrNotSent)
		server.Run(t, "set-option", "-w", "-t", id, "synchronize-panes", "off")
		equal(t, "the input", input.received(t, pane)+siblings.received(t, sibling), "")
	})
}

func TestAdoptionLeavesThePersonsSessionAsItWas(t *testing.T) {
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		input := newRecorder(t)
		id := server.Run(t, append([]string{"new-window", "-d", "-t", "0:", "-P", "-F", "#{pane_id}"},
			sh(`printf '\033[?1004h'; exec "$@"`, input.argv()...)...)...)
		awaitText(t, server, id, "ready")
		server.Run(t, "set-environment", "-t", "0:", "DISPLAY", ":7", ";", "set-hook", "-t", "0:", "client-attached", "set-option @attached yes")
		state := func() string {
			return server.Run(t, "list-panes", "-s", "-t", "0:", "-F", "#{pane_id} #{pane_width}x#{pane_height} #{window_active} #{session_attached}",
				";", "show-environment", "-t", "0:", ";", "show-options", "-t", "0:", ";", "show-options", "-w", "-t", id, ";", "show-options", "-p", "-t", id)
		}
		before := state()
		pane := must(b.Adopt(bound(t), id))(t)
		equal(t, "the input, which a focus report would be in", input.received(t, pane), "")
		equal(t, "the session while adopted", state(), before)
		check(t, pane.Detach())
		awaittest.Eventually(t, "our hub has gone", func() bool { return server.Run(t, "list-sessions", "-F", "#{session_name}") == "0" })
		equal(t, "the session afterwards", state(), before)
		awaittest.Eventually(t, "no file is left", func() bool { return len(leftovers(t, b)) == 0 })
	})
}

func TestAdoptedPaneDoesNotOutliveItsSession(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		id := server.Pane(t, "cat", "-")
		session := server.Show(t, id, "#{session_id}")
		pane, again := must(b.Adopt(bound(t), id))(t), must(reopen(t, tm, b).Adopt(bound(t), id))(t)
		running := program(t, pane)
		server.Run(t, "kill-session", "-t", session)
		check(t, running.Wait(bound(t)))
		drain(t, pane)
		drain(t, again)
	})
}

func TestPaneOfASessionWithAnOddNameIsAdopted(t *testing.T) {
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		for _, name := range []string{"a,b|c d", "%end", ""} {
			id, err := server.Try("new-session", "-d", "-s", name, "-P", "-F", "#{pane_id}", "cat", "-")
			if err != nil && name == "" {
				continue // Only 3.2a, and 3.7a and later, allow it.
			}
			check(t, err)
			equal(t, "liveness", must(b.Adopt(bound(t), id))(t).Liveness(bound(t)).State, backend.Alive)
		}
	})
}

func TestAdoptedPaneIsFollowedThroughResizesAndMoves(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		id := server.Pane(t, sh(`stty -echo; while read -r word; do echo "$word $(stty size)"; done`)...)
		pane := must(b.Adopt(bound(t), id))(t)
		for i, change := range [][]string{{"resize-window", "-t", id, "-x", "40", "-y", "30"}, {"join-pane", "-d", "-h", "-s", id, "-t", "%0"}} {
			server.Run(t, change...)
			size := must(screen.ParseSize(server.Show(t, id, "#{pane_width}x#{pane_height}")))(t)
			until(t, pane, "the size "+size.String(), func(s *screen.Snapshot) bool { return s.Size == size })
			check(t, pane.Paste(bound(t), "step"+strconv.Itoa(i)+"\n"))
			shows(t, pane, "step"+strconv.Itoa(i))
			equal(t, "Info.Size", must(pane.Info(bound(t)))(t).Size, size)
		}
	})
}
