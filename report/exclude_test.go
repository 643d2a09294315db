package report_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/report"
)

// shell runs script in dir, away from the user's git settings, and returns its output.
func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestReportIsNotCommittedAfterGitClean(t *testing.T) {
	for _, dir := range []string{"main", "main/a [b]*", "linked", "linked/a [b]*"} {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			shell(t, r.dir, `git init -q main; cd main; mkdir 'a [b]*'; touch 'a [b]*/f'; git add -A; git commit -qm one; git worktree add -q ../linked`)
			dir := filepath.Join(r.dir, dir)
			r.Slot = awaittest.Must(r.sealer.Prepare("in git", dir))
			result := r.waiting()
			committed := shell(t, dir, `git clean -qfdx; test ! -e .panekit; mkdir -p "${1%/*}"; printf 'body\n%s\n' "$2" >"$1"
				touch work; git add -A; git commit -qm two; git show --name-only --relative --format=`, r.Path(), r.EndLine())
			if committed != "work\n" {
				t.Errorf("committed %q", committed)
			}
			r.wantSealed("body\n", report.ByAgent)(result())
		})
	}
}

// files describes each file and folder under dir by its mode and its contents.
func files(dir string) map[string]string {
	found := map[string]string{}
	awaittest.Must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			text, _ := os.ReadFile(path)
			found[path] = fmt.Sprint(awaittest.Must(entry.Info()).Mode(), string(text))
		}
		return err
	}))
	return found
}

func TestRunsLeaveTheRepositoryAsTheyFoundIt(t *testing.T) {
	for name, setUp := range map[string]string{
		"as git made it":  ":",
		"no info folder":  "rm -r .git/info",
		"an empty file":   ": >.git/info/exclude",
		"saved elsewhere": `printf '\357\273\277mine\r\nlast' >.git/info/exclude; chmod 640 .git/info/exclude; touch mine last`,
		"a link":          "echo mine >.git/shared; ln -sf ../shared .git/info/exclude; touch mine",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, repo := newRig(t), t.TempDir()
			shell(t, repo, "git init -q; mkdir -p .git/info; "+setUp)
			before := files(repo)

			slots := make([]*report.Slot, 6)
			var runs errgroup.Group
			for i := range slots {
				runs.Go(func() (err error) {
					slots[i], err = r.sealer.Prepare(fmt.Sprint(i), repo)
					return err
				})
			}
			awaittest.Must(0, runs.Wait())
			if seen := shell(t, repo, `for f in .panekit/*; do mv $f/.gitignore $f/other; done; git status --porcelain; rm .panekit/*/other`); seen != "" {
				t.Errorf("git sees %q", seen)
			}
			for _, slot := range slots {
				runs.Go(func() error {
					_, err := slot.Cleanup()
					return err
				})
			}
			awaittest.Must(0, runs.Wait())
			if diff := cmp.Diff(before, files(repo)); diff != "" {
				t.Errorf("the repository changed (-before +after):\n%s", diff)
			}
		})
	}
}

func TestCleanupFindsTheRepositoryOfARemovedWorktree(t *testing.T) {
	r := newRig(t)
	shell(t, r.dir, "git init -q main; cd main; git commit -qm one --allow-empty; git worktree add -q ../linked")
	awaittest.Must(r.sealer.Prepare("in git", filepath.Join(r.dir, "linked")))
	shell(t, r.dir, "grep -q panekit main/.git/info/exclude; git -C main worktree remove ../linked")
	awaittest.Must(awaittest.Must(r.sealer.Lookup("in git")).Cleanup())
	if text := shell(t, r.dir, "cat main/.git/info/exclude"); strings.Contains(text, "panekit") {
		t.Errorf("info/exclude still holds %q", text)
	}
}

func TestDiscardRemovesWhatCleanupKeeps(t *testing.T) {
	r := newRig(t)
	r.write("half")
	if kept := awaittest.Must(r.Cleanup()); kept != r.Path() {
		t.Fatalf("kept %q", kept)
	}
	awaittest.Must(0, errors.Join(r.Discard(), r.Discard()))
	wantEmpty(t, r.dir)
}
