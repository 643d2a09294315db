package tmux_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/tmux"
)

func freeze(t *testing.T, server tmuxtest.Server) (thaw func()) {
	pid := server.PID(t)
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	// The signal takes effect only when the server next gets a CPU. Without /proc we cannot see when.
	awaittest.Eventually(t, "the server has stopped", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") T ")
	})
	frozen := true
	thaw = func() {
		if frozen {
			frozen = false
			check(t, syscall.Kill(pid, syscall.SIGCONT))
		}
	}
	t.Cleanup(thaw)
	return thaw
}

func TestFrozenServerIsUnknownAndThenRecovers(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := private(t, tm, tmux.Options{Patience: 20 * time.Second})
		pane, input := recording(t, b, "job")
		thaw := freeze(t, server)
		equal(t, "liveness", pane.Liveness(bound(t)).State, backend.Unknown)
		awaittest.Eventually(t, "the server counts as stalled", b.Stalled)
		is(t, pane.Keys(briefly(t), "x"), backend.ErrNotSent)
		thaw()
		awaittest.Eventually(t, "it is alive again", func() bool { return pane.Liveness(bound(t)).State == backend.Alive })
		equal(t, "the input", input.received(t, pane), "")
	})
}

func TestServerFrozenForGoodIsLostAndNothingHangs(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		patient, server := private(t, tm, tmux.Options{})
		kept, _ := recording(t, patient, "kept")
		doomed, _ := recording(t, patient, "doomed")
		keptRef, doomedProgram := kept.Ref(), program(t, doomed)
		check(t, patient.Close())
		b := newBackend(t, tm, tmux.Options{Owner: patient.Address().Owner, Patience: 2 * time.Second})
		awaittest.Eventually(t, "it attaches", func() bool {
			pane, err := b.Attach(bound(t), doomed.Ref())
			if err == nil {
				doomed = pane
			}
			return err == nil
		})

		thaw := freeze(t, server)
		is(t, errOf(doomed.Wait(bound(t))), backend.ErrLost)
		is(t, errOf(doomed.Snapshot(bound(t))), backend.ErrLost)
		is(t, doomed.Keys(bound(t), "x"), backend.ErrLost, backend.ErrNotSent)
		is(t, errOf(b.List(bound(t))), backend.ErrLost)
		check(t, doomed.Destroy(bound(t)))
		equal(t, "whether the program runs", must(doomedProgram.Running())(t), false)
		check(t, b.Close())

		thaw()
		again := reopen(t, tm, b)
		awaittest.Eventually(t, "one pane is left", func() bool { return len(must(again.List(bound(t)))(t)) == 1 })
		shows(t, must(again.Attach(bound(t), keptRef))(t), "ready")
	})
}

func TestCloseDoesNotWaitForAFrozenServer(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := private(t, tm, tmux.Options{Patience: 10 * time.Second})
		pane, _ := recording(t, b, "job")
		freeze(t, server)
		typed := make(chan error)
		go func() { typed <- pane.Keys(bound(t), "x") }()
		check(t, b.Close())
		is(t, <-typed, backend.ErrDetached)
	})
}

func TestBrokenConnectionIsMadeAgain(t *testing.T) {
	breaks := map[string]func(*testing.T, tmuxtest.Server, backend.Ref){
		"client killed": func(t *testing.T, server tmuxtest.Server, _ backend.Ref) {
			check(t, syscall.Kill(must(strconv.Atoi(controlClients(t, server)[0]))(t), syscall.SIGKILL))
		},
		"client detached": func(t *testing.T, server tmuxtest.Server, _ backend.Ref) {
			server.Run(t, "detach-client", "-s", "panekit_hub_")
		},
		"client switched": func(t *testing.T, server tmuxtest.Server, _ backend.Ref) {
			server.Run(t, "switch-client", "-c", server.Run(t, "list-clients", "-F", "#{client_name}"), "-t", "pk-job")
		},
		"hub killed": func(t *testing.T, server tmuxtest.Server, _ backend.Ref) {
			server.Run(t, "kill-session", "-t", "panekit_hub_")
		},
		"window unlinked": func(t *testing.T, server tmuxtest.Server, ref backend.Ref) {
			server.Run(t, "unlink-window", "-t", "panekit_hub_:"+server.Show(t, ref.Pane, "#{window_id}"))
		},
	}
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		for name, breakIt := range breaks {
			t.Run(name, func(t *testing.T) {
				b, server := private(t, tm, tmux.Options{})
				pane := open(t, b, "job", sh(`stty -echo; printf ready; read -r word; printf " $word"; exit 4`))
				shows(t, pane, "ready")
				_, cursor, err := pane.Position(bound(t))
				check(t, err)
				breakIt(t, server, pane.Ref())
				equal(t, "Missed", must(pane.Output(bound(t), cursor))(t).Missed, true)
				check(t, pane.Paste(bound(t), "still\n"))
				equal(t, "the exit", must(pane.Wait(bound(t)))(t), backend.Exit(4))
				equal(t, "the screen", must(pane.Snapshot(bound(t)))(t).Text(), "ready still")
				awaittest.Eventually(t, "one client is left", func() bool { return len(controlClients(t, server)) == 1 })
			})
		}
	})
}

func TestHubThatAPersonRenamedStillWorksAndGoes(t *testing.T) {
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := private(t, tm, tmux.Options{})
		pane, input := recording(t, b, "job")
		server.Run(t, "rename-session", "-t", "panekit_hub_", "mine")
		second, _ := recording(t, b, "second")
		equal(t, "the input", input.received(t, pane), "")
		awaittest.Eventually(t, "it has its name again", func() bool { return errOf(server.Try("has-session", "-t", "panekit_hub_")) == nil })
		running := process(t, server.PID(t))
		check(t, errors.Join(pane.Destroy(bound(t)), second.Destroy(bound(t))))
		check(t, running.Wait(bound(t)))
	})
}

func TestDestroyEndsALauncherThatOutlivesItsPane(t *testing.T) {
	t.Parallel()
	b, server := private(t, tmuxtest.Fake(t), tmux.Options{Patience: 20 * time.Second})
	pane, _ := recording(t, b, "job")
	launcher := process(t, must(strconv.Atoi(server.Show(t, pane.Ref().Pane, "#{pane_pid}")))(t))
	server.Run(t, "fake-hold")
	check(t, pane.Destroy(bound(t)))
	equal(t, "whether the launcher runs", must(launcher.Running())(t), false)
}

func TestDestroyFindsAProgramWithNeitherFilesNorMarker(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, _ := private(t, tm, tmux.Options{})
		pane := open(t, b, "job", sh(`trap '' HUP; exec env -i PATH="$PATH" sh -c 'echo ready; exec sleep 100'`))
		shows(t, pane, "ready")
		running := program(t, pane)
		check(t, os.RemoveAll(filepath.Join(must(b.FilesPath())(t), pane.Ref().Instance)))
		check(t, must(reopen(t, tm, b).Attach(bound(t), pane.Ref()))(t).Destroy(bound(t)))
		equal(t, "whether the program runs", must(running.Running())(t), false)
	})
}

func TestPaneKilledByAPersonIsDeadWithNoStatus(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		for _, kill := range [][]string{{"kill-pane", "-t", "%2"}, {"kill-session", "-t", "pk-job"}} {
			b, server := shared(t, tm)
			pane, _ := recording(t, b, "job")
			running := program(t, pane)
			server.Run(t, kill...)
			equal(t, "the exit", must(pane.Wait(bound(t)))(t), backend.ExitUnknown)
			equal(t, "the last screen", must(pane.Snapshot(bound(t)))(t).Text(), "ready")
			check(t, running.Wait(bound(t)))
			is(t, errOf(b.Attach(bound(t), pane.Ref())), backend.ErrGone)
			check(t, pane.Destroy(bound(t)))
		}
	})
}

func TestStrangerWithOurPanesIDIsNeverTouched(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		ours, _ := recording(t, b, "job")
		adopted := must(b.Adopt(bound(t), "%0"))(t)
		old := process(t, server.PID(t))
		server.Run(t, "kill-server")
		check(t, old.Wait(bound(t)))
		is(t, errOf(ours.Wait(bound(t))), backend.ErrLost)

		input := newRecorder(t)
		for server.Pane(t, input.argv()...) != ours.Ref().Pane {
		}
		stranger := must(b.Adopt(bound(t), ours.Ref().Pane))(t)
		shows(t, stranger, "ready")
		is(t, ours.Keys(bound(t), "x"), backend.ErrLost, backend.ErrNotSent)
		is(t, errOf(b.Attach(bound(t), ours.Ref())), backend.ErrGone)
		is(t, errOf(b.Attach(bound(t), adopted.Ref())), backend.ErrGone)
		check(t, ours.Destroy(bound(t)))
		equal(t, "the stranger's input", input.received(t, stranger), "")
	})
}
