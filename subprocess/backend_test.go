package subprocess_test

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/proctree/treetest"
	"github.com/panekit/panekit/subprocess"
)

func TestConformance(t *testing.T) {
	backendtest.Run(t, backendtest.Config{
		New: func(t *testing.T) backend.Backend { return newBackend(t, subprocess.Options{}) },
	})
}

func TestAnotherBackendsPaneIsGoneOnlyOnceItsProgramIs(t *testing.T) {
	t.Parallel()
	theirs := open(t, newBackend(t, subprocess.Options{}), "job", sh("exec cat"))
	b := newBackend(t, subprocess.Options{})
	open(t, b, "job", sh("exec cat"))
	firstRelease := theirs.Ref()
	firstRelease.Instance = "word"
	attachGives := func(want, not error) {
		t.Helper()
		for _, ref := range []backend.Ref{theirs.Ref(), firstRelease} {
			if _, err := b.Attach(t.Context(), ref); !errors.Is(err, want) || errors.Is(err, not) {
				t.Errorf("Attach(%+v) = %v, want %v", ref, err, want)
			}
		}
	}
	attachGives(backend.ErrLost, backend.ErrGone)
	if err := theirs.Destroy(t.Context()); err != nil {
		t.Fatal(err)
	}
	attachGives(backend.ErrGone, backend.ErrLost)
}

func TestProgramThatCannotStartIsInvalid(t *testing.T) {
	b := newBackend(t, subprocess.Options{})
	for text, says := range map[string]string{"#!/absent\n": "interpreter", "echo\n": "#! line"} {
		path := filepath.Join(t.TempDir(), "script")
		// A child writes it, because a descriptor of ours could leak into a fork and make it busy.
		_, err := subprocess.Run(t.Context(), subprocess.Job{Argv: sh(`cat >"$P"; chmod +x "$P"`), Env: map[string]string{"P": path}, Stdin: text})
		ok(t, err)
		_, openErr := b.Open(t.Context(), backend.Spec{Name: "job", Argv: []string{path}})
		base := t.TempDir()
		_, runErr := subprocess.Run(t.Context(), subprocess.Job{Argv: []string{path}, BaseDir: base})
		for _, err := range []error{openErr, runErr} {
			if !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), says) {
				t.Errorf("%q: got %v, want ErrInvalid and %q", text, err, says)
			}
		}
		if left, _ := os.ReadDir(base); len(left) > 0 {
			t.Errorf("%v was left behind", left)
		}
	}
}

func TestQueriesAreAnsweredWithNobodyWatching(t *testing.T) {
	pane := open(t, newBackend(t, subprocess.Options{}), "job",
		sh(`stty raw -echo; printf '\033[3;5H\033[6n'; [ "$(dd bs=1 count=6 2>/dev/null)" = "$(printf '\033[3;5R')" ]`))
	if exit, err := pane.Wait(t.Context()); exit != 0 || err != nil {
		t.Errorf("got %v, %v; want the program to have read its cursor position", exit, err)
	}
}

func TestUnreadRepliesDoNotStallTheOutput(t *testing.T) {
	pane := open(t, newBackend(t, subprocess.Options{}), "job",
		sh(`stty raw -echo; yes "$(printf '\033[c')" | head -n 100000; printf through; exec sleep 300`))
	await(t, pane, "through")
}

func TestTextThatLineModeWouldCutIsNotSent(t *testing.T) {
	pane := open(t, newBackend(t, subprocess.Options{}), "job", sh(`read line; echo "read ${#line} bytes"`))
	if err := pane.Paste(t.Context(), strings.Repeat("x", 5000)); !errors.Is(err, backend.ErrNotSent) {
		t.Errorf("Paste = %v, want ErrNotSent", err)
	}
	ok(t, pane.Paste(t.Context(), "abc\n"))
	await(t, pane, "read 3 bytes")
}

func TestCtrlZDoesNotHangTheProgram(t *testing.T) {
	for name, suspend := range map[string]string{
		"it sleeps until SIGCONT": `sleep 300 & trap "kill $!" CONT; kill -TSTP 0; wait`,
		"it really stops, late":   `sleep 0.2; kill -STOP 0`,
	} {
		t.Run(name, func(t *testing.T) {
			pane := open(t, newBackend(t, subprocess.Options{}), "job",
				sh(`stty raw -echo; printf ready; dd bs=1 count=1 >/dev/null 2>&1; `+suspend+`; printf resumed`))
			await(t, pane, "ready")
			ok(t, pane.Keys(t.Context(), "C-z"))
			await(t, pane, "resumed")
		})
	}
}

func TestDestroyAndCloseEndAStubbornTree(t *testing.T) {
	for _, how := range []string{"Destroy", "Close"} {
		b := newBackend(t, subprocess.Options{Grace: 50 * time.Millisecond})
		garden := treetest.New(t)
		argv, names := garden.Stubborn()
		pane := open(t, b, "job", argv)
		tree := garden.Await(names...)
		if how == "Destroy" {
			ok(t, pane.Destroy(t.Context()))
		} else {
			ok(t, b.Close())
		}
		if left := treetest.Running(tree...); left != nil {
			t.Errorf("%v of %v outlived %s", left, tree, how)
		}
	}
}

func TestTreeDiesWithItsKilledOwner(t *testing.T) {
	for _, role := range []string{"pane", "headless"} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			garden, other := treetest.New(t), treetest.New(t)
			open(t, newBackend(t, subprocess.Options{}), "stranger", other.Script("exec sh rest root"))
			argv, names := garden.Stubborn()
			cmd := owner(t, role, argv)
			_, err := cmd.StdinPipe()
			ok(t, err)
			out, err := cmd.StdoutPipe()
			ok(t, errors.Join(err, cmd.Start()))
			if role == "pane" {
				if line, err := bufio.NewReader(out).ReadString('\n'); line != "open\n" {
					t.Fatalf("the owner said %q, %v", line, err)
				}
			}
			tree, stranger := garden.Await(names...), other.Await("root")
			tree = append(tree, childrenOf(t, cmd.Process.Pid)...)

			ok(t, cmd.Process.Kill())
			_ = cmd.Wait()
			awaittest.Eventually(t, "the tree and its guard have gone", func() bool { return treetest.Running(tree...) == nil })
			if treetest.Running(stranger...) == nil {
				t.Error("another owner's program was ended")
			}
		})
	}
}
