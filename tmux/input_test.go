package tmux_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/terminput"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/tmux"
)

func command(argv []string) *exec.Cmd { return exec.Command(argv[0], argv[1:]...) }

func TestPaneInCopyModeGetsItsInput(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := private(t, tm, tmux.Options{})
		pane, input := recording(t, b, "job")
		server.Run(t, "copy-mode", "-t", pane.Ref().Pane)
		check(t, pane.Paste(bound(t), "a\nb"))
		server.Run(t, "copy-mode", "-t", pane.Ref().Pane)
		check(t, pane.Keys(bound(t), backend.Enter))
		equal(t, "the input", input.received(t, pane), "\x1b[200~a\nb\x1b[201~\r")
	})
}

func TestEveryKeyAndEveryByteArrives(t *testing.T) {
	keys := []backend.Key{"é", "日", "M-Enter", "M-;", "M-é", "M--", "M- ", "👍", "\u0301", "M-\u0301", "\U0001FAE8", "M-\U0001FAE8", "\U00031350", "M-\U00031350"}
	var raw []byte
	for c := range 256 {
		raw = append(raw, byte(c))
		if c >= ' ' && c <= '~' {
			keys = append(keys, backend.Key(rune(c)), "M-"+backend.Key(rune(c)))
		}
		if c >= 'a' && c <= 'z' {
			keys = append(keys, "C-"+backend.Key(rune(c)))
		}
	}
	keys = slices.Repeat(keys, 100)
	want := string(must(terminput.KeyBytes(keys, false))(t)) + string(raw)
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, _ := private(t, tm, tmux.Options{})
		pane, input := recording(t, b, "job")
		check(t, pane.Keys(bound(t), keys...))
		check(t, pane.Write(bound(t), raw))
		if got := input.received(t, pane); got != want {
			t.Errorf("got %d bytes, want %d:\n%.500q\n%.500q", len(got), len(want), got, want)
		}
	})
}

func TestInputThatTmuxWouldDropIsRefused(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		own, ownServer := private(t, tm, tmux.Options{})
		theirs, theirServer := shared(t, tm)
		for b, server := range map[*tmux.Backend]tmuxtest.Server{own: ownServer, theirs: theirServer} {
			pane, input := recording(t, b, "job")
			server.Run(t, "select-pane", "-d", "-t", pane.Ref().Pane)
			is(t, pane.Paste(bound(t), "text"), backend.ErrNotSent)
			is(t, pane.Keys(bound(t), "x"), backend.ErrNotSent)
			server.Run(t, "select-pane", "-e", "-t", pane.Ref().Pane)
			equal(t, "the input", input.received(t, pane), "")
			equal(t, "the buffers", server.Run(t, "list-buffers", "-F", "#{buffer_name}"), "")
		}
	})
}

func TestPasteThatLineModeWouldCutIsRefused(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, _ := private(t, tm, tmux.Options{})
		pane := open(t, b, "job", sh(`stty -echo; echo ready; read -r line; echo "got $line"`))
		shows(t, pane, "ready")
		is(t, pane.Paste(bound(t), strings.Repeat("x", 10000)+"\n"), backend.ErrNotSent)
		check(t, pane.Paste(bound(t), "short\n"))
		shows(t, pane, "got short")
	})
}

func TestPromptsAndSecretsShowNowhere(t *testing.T) {
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := shared(t, tm)
		secret, input := rand.Text(), newRecorder(t)
		pane := must(b.Open(bound(t), backend.Spec{Name: "job", Argv: input.argv(), Env: map[string]string{"API_KEY": secret}}))(t)
		shows(t, pane, "ready")
		check(t, pane.Paste(bound(t), secret))
		check(t, pane.Write(bound(t), []byte(secret)))
		equal(t, "copies received", strings.Count(input.received(t, pane), secret), 2)

		seen := server.Run(t, "show-messages", ";", "list-buffers", ";", "show-environment", "-g", ";", "show-environment", "-t", "pk-job")
		if !strings.Contains(seen, "paste-buffer") {
			t.Errorf("the message log lacks our commands:\n%s", seen)
		}
		seen += string(must(exec.Command("ps", "axww").Output())(t))
		check(t, filepath.WalkDir(must(b.FilesPath())(t), func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				seen += string(must(os.ReadFile(path))(t))
			}
			return err
		}))
		if strings.Contains(seen, secret) {
			t.Error("the secret is in tmux's log, buffers or environment, in ps, or on disk")
		}
	})
}

func TestNamesLabelsAndPathsRunNothing(t *testing.T) {
	tmuxtest.EachReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		proof := filepath.Join(t.TempDir(), "ran")
		odd := `-t #(touch ` + proof + `) #{pid} ##[x] #[y] $HOME ~ "q" 'r' \ ; %s 日本`
		runtime := filepath.Join(filepath.Dir(tm.Server(t).Socket), "#{pid} #[a] $x 'b';")
		t.Setenv("PANEKIT_RUNTIME_DIR", runtime)
		b, server := private(t, tm, tmux.Options{Owner: odd})
		input := newRecorder(t)
		// Some versions show a window's name with "$" or "\" escaped.
		label := strings.NewReplacer(proof, "/", "$", "", `\ `, "").Replace(odd)
		pane := must(b.Open(bound(t), backend.Spec{Name: odd, Label: label + "\n\x1b", Argv: input.argv()}))(t)
		must(b.Open(bound(t), backend.Spec{Name: "other", Label: "#(touch " + proof + ")", Argv: sh("cat")}))(t)
		shows(t, pane, "ready")
		check(t, pane.Write(bound(t), []byte(odd)))
		equal(t, "the input", input.received(t, pane), odd)
		equal(t, "the name", must(reopen(t, tm, b).Attach(bound(t), pane.Ref()))(t).Ref().Name, odd)
		equal(t, "the label", server.Show(t, pane.Ref().Pane, "#{window_name}"), label)
		is(t, errOf(os.Stat(proof)), os.ErrNotExist)
	})
}

func TestProgramsOwnTmuxCannotReachAPrivateServer(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, _ := private(t, tm, tmux.Options{})
		pane := open(t, b, "job", sh(`echo "${TMUX-unset} $TMUX_PANE."`))
		equal(t, "the variables", shows(t, pane, ".").Text(), "unset "+pane.Ref().Pane+".")
	})
}
