package shell_test

import (
	"context"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/shell"
	"github.com/panekit/panekit/internal/testshim/shellcases"
)

// A repository is a throw-away one, in which the real bash shows what a command does.
type repository struct {
	t      *testing.T
	dir    string
	before map[string]string
}

func newRepository(t *testing.T) *repository {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the commands are written for GNU tools")
	}
	r := &repository{t: t, dir: t.TempDir()}
	out, _, err := r.run(`git init -q -b main --template= && git config user.name A && git config user.email a@example.com &&
		echo 'A project.' >README.md && git add . && git commit -qm Start &&
		echo 'A committed note.' >notes.txt && git add . && git commit -qm Notes &&
		echo 'A changed note.' >notes.txt && echo Untracked >scratch.txt`)
	if err != nil {
		t.Fatal(err, out)
	}
	return r.copy()
}

func (r *repository) copy() *repository {
	r.t.Helper()
	c := &repository{t: r.t, dir: r.t.TempDir()}
	if err := os.CopyFS(c.dir, os.DirFS(r.dir)); err != nil {
		r.t.Fatal(err)
	}
	c.before = c.contents()
	return c
}

func (r *repository) contents() map[string]string {
	r.t.Helper()
	contents, err := shellcases.Contents(r.dir)
	if err != nil {
		r.t.Fatal(err)
	}
	return contents
}

func (r *repository) run(line string) (out string, changed bool, err error) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", line)
	cmd.Dir, cmd.Env = r.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "GIT_CONFIG_NOSYSTEM=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	data, err := cmd.CombinedOutput()
	return string(data), !maps.Equal(r.before, r.contents()), err
}

func TestTheSharedCasesDoWhatTheyClaim(t *testing.T) {
	r := newRepository(t)
	for _, line := range shellcases.Reading() {
		if out, changed, err := r.run(line); err != nil || changed || out == "" {
			t.Fatalf("%s: %v, changed: %t, printed %q", line, err, changed, out)
		}
	}
	for _, line := range shellcases.Writing() {
		if out, changed, _ := r.copy().run(line); !changed {
			t.Errorf("%s changed nothing, and printed %q", line, out)
		}
	}
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// respell quotes the letters of a word in ways that the shell undoes.
func respell(random *rand.Rand, word string) (spelled string) {
	for _, letter := range strings.Split(word, "") {
		spelled += pick(random, letter, letter, `\`+letter, `'`+letter+`'`, `"`+letter+`"`, `$'`+letter+`'`, letter+`""`)
	}
	return spelled
}

// nest puts a command in up to three places where the shell runs it.
func nest(random *rand.Rand, line string) string {
	for range random.IntN(4) {
		place := pick(random, "ls; @", "@ | cat", "true && @", "( @ )", "{ @; }", `echo "$( @ )"`, "cat <( @ )", "x=$( @ )",
			"if true; then @; fi", "for i in 1; do @; done", "ls\n@", `[[ -n $( @ ) ]]`, `cat <<< "$( @ )"`, "bash")
		if place == "bash" {
			place, line = "bash -c @", execspec.Quote(line)
		}
		line = strings.Replace(place, "@", line, 1)
	}
	return line
}

func TestNeitherSpellingNorPlaceChangesAVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	reading := []string{"git diff --stat", "sort -r notes.txt", "sed -n 1p notes.txt", "find . -name x", "git branch -a"}
	writing := []string{"git diff --output=made", "sort -ro made notes.txt", "sed -i 1p notes.txt", "find . -delete", "git branch made", "touch made"}
	for range 5000 {
		command := pick(random, slices.Concat(reading, writing)...)
		words := strings.Fields(command)
		for i := range words {
			words[i] = respell(random, words[i])
		}
		line := nest(random, strings.Join(words, " "))
		if err := shell.Check(line, shell.Reads); (err == nil) != slices.Contains(reading, command) {
			t.Fatalf("%s: %v", line, err)
		}
	}
}

// Each line is a writing command with a few characters added or removed. Those that pass are run.
func TestALineThatPassesChangesNothingInAShell(t *testing.T) {
	r, random := newRepository(t), rand.New(rand.NewPCG(3, 4))
	writing := shellcases.Writing()
	for ran := 0; ran < 400; {
		line := pick(random, writing...)
		for range 1 + random.IntN(3) {
			at := random.IntN(len(line) + 1)
			added := pick(random, "", " ", "'", `"`, `\`, "#", "\n", "`", "$", "(", ")", "{", "}", ",", "-", " -- ", "*", "&", "$x", ";", "echo ")
			line = line[:at] + added + line[min(at+random.IntN(2), len(line)):]
		}
		if shell.Check(line, shell.Reads) != nil {
			continue
		}
		ran++
		if out, changed, _ := r.run("sh -c " + execspec.Quote(line) + "; bash -c " + execspec.Quote(line)); changed {
			t.Fatalf("%q passed and changed the repository: %s", line, out)
		}
	}
}
