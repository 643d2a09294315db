package trust_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/panekit/panekit/backend/trust"
)

const (
	settings = ".tool/settings.json"
	hook     = `{"hooks": {"start": ".tool/hook.sh"}}`
)

func toolRules() trust.Rules {
	return trust.Rules{
		Folder: ".tool", NotScripts: []string{"*.md", "settings.json", "logs/"},
		Files: map[string]trust.Rule{"settings": {
			Paths: []string{settings}, Reach: trust.Repository, MainCheckout: true, Added: true,
			Format: trust.JSON, Inert: []string{"model"}, Rewritten: regexp.MustCompile(`"seen": \d+, `),
		}, "skills": {Below: []string{".tool/skills/*.md"}}},
	}
}

// A repo is a git repository with one commit, and an empty store.
type repo struct {
	*testing.T
	dir, state string
	store      *trust.Store
}

func newRepo(t *testing.T) *repo {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	r := &repo{T: t, dir: root + "/my repo", state: root + "/state"}
	r.must(err)
	t.Setenv("HOME", root+"/home")
	t.Setenv("XDG_CONFIG_HOME", "")
	r.store, err = trust.NewStore(r.state)
	r.must(err)
	r.write("sub/README", "")
	r.git("init", "-q")
	r.commit()
	return r
}

func (r *repo) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// path makes the parents of a file in the repository, and returns its path.
func (r *repo) path(name string) string {
	path := filepath.Join(r.dir, name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	return path
}

func (r *repo) write(name, text string) { r.must(os.WriteFile(r.path(name), []byte(text), 0o600)) }

func (r *repo) git(args ...string) {
	r.Helper()
	args = append([]string{"-C", r.dir, "-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)
	if out, err := exec.CommandContext(r.Context(), "git", args...).CombinedOutput(); err != nil {
		r.Fatalf("git %q: %v: %s", args, err, out)
	}
}

func (r *repo) commit() {
	r.git("add", ".")
	r.git("commit", "-qm", "A change")
}

func (r *repo) grant(dir string) {
	r.Helper()
	_, err := r.store.Grant(r.Context(), filepath.Join(r.dir, dir), toolRules())
	r.must(err)
}

// wantUntrusted checks which files are not trusted in a folder, or have changed. All are relative to the repository.
func (r *repo) wantUntrusted(dir string, want ...string) {
	r.Helper()
	r.wantUntrustedAt(trust.Place{Dir: filepath.Join(r.dir, dir)}, want...)
}

func (r *repo) wantUntrustedAt(at trust.Place, want ...string) {
	r.Helper()
	files, err := toolRules().Find(r.Context(), at)
	r.must(err)
	r.must(r.store.Check(r.Context(), toolRules(), at, files))
	var got []string
	for _, f := range files {
		paths := f.Changed
		if !f.Trusted && len(paths) == 0 {
			paths = []string{f.Path}
		}
		for _, path := range paths {
			rel, _ := filepath.Rel(r.dir, path)
			got = append(got, rel)
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.Errorf("the untrusted files in %s (-want +got):\n%s", at.Dir, diff)
	}
}

func TestARecordHoldsUntilAFileOrAScriptChanges(t *testing.T) {
	r := newRepo(t)
	r.write(settings, hook)
	r.write(".tool/hook.sh", "one")
	r.wantUntrusted("sub", settings)
	r.grant("sub")
	r.wantUntrusted(".")

	r.write(".tool/notes.md", "")
	r.write(".tool/logs/today", "")
	r.write(settings, strings.Replace(hook, "{", `{"seen": 1, `, 1))
	r.wantUntrusted("sub")

	r.write(".tool/hook.sh", "two")
	r.write(".tool/lib/new.py", "")
	r.wantUntrusted("sub", ".tool/hook.sh", ".tool/lib/new.py")
	r.grant(".")
	r.write(settings, hook+" ")
	r.wantUntrusted("sub", settings)
}

func TestAFileOfTheUsersOwnIsHeldToTheRecordedScripts(t *testing.T) {
	r := newRepo(t)
	r.write(".gitignore", "settings.json\n")
	r.write(settings, hook)
	r.write(".tool/hook.sh", "one")
	r.commit()
	r.wantUntrusted(".")
	r.grant(".")
	r.write(settings, hook+" ")
	r.wantUntrusted(".")

	r.write(".tool/hook.sh", "two")
	r.write(".tool/new.sh", "")
	r.commit()
	r.wantUntrusted("sub", ".tool/hook.sh", ".tool/new.sh")
	r.grant(".")
	r.wantUntrusted("sub")
}

func TestARecordedScriptInAnotherFolderIsHeldToo(t *testing.T) {
	r := newRepo(t)
	r.write(settings, `{"hooks": {"start": "sub/.tool/hook.sh"}}`)
	r.write("sub/"+settings, hook)
	r.write("sub/.tool/hook.sh", "one")
	r.grant(".")
	r.write("sub/.tool/hook.sh", "two")
	r.wantUntrusted(".", "sub/.tool/hook.sh")
}

func TestPythonsBytecodeCountsOnlyIfItIsTrackedOrOutsideGit(t *testing.T) {
	const bytecode = ".tool/__pycache__/a.cpython-313.pyc"
	r := newRepo(t)
	r.write(settings, hook)
	r.grant(".")
	r.write(bytecode, "")
	r.wantUntrusted(".")
	r.commit()
	r.wantUntrusted(".", bytecode)
	r.must(os.RemoveAll(r.dir + "/.git"))
	r.wantUntrusted(".", bytecode)
}

func TestARecordCoversTheRepositorysFoldersAndWorktreesAlone(t *testing.T) {
	r := newRepo(t)
	r.write(settings, hook)
	r.write("sub/"+settings, hook)
	r.commit()
	r.git("worktree", "add", "-q", "../work")
	r.git("clone", "-q", ".", "../clone")
	r.wantUntrusted("../work", "../work/"+settings, settings)
	r.grant(".")
	r.wantUntrusted("sub")
	r.wantUntrusted("../work/sub")
	r.wantUntrusted("../clone", "../clone/"+settings)

	added := trust.Place{Dir: r.dir, Added: []string{r.dir + "/../clone"}}
	r.wantUntrustedAt(added, "../clone/"+settings)
	r.grant("../clone")
	r.wantUntrustedAt(added)

	if revoked, err := r.store.Revoke(r.dir + "/../work"); err != nil || !revoked {
		t.Fatalf("revoked = %t, %v", revoked, err)
	}
	r.wantUntrusted(".", settings)
	if records, err := r.store.List(); err != nil || len(records) != 1 || filepath.Base(records[0].Repository) != "clone" {
		t.Errorf("records = %+v, %v", records, err)
	}
}

func TestAFileIsTheUsersOwnOnlyIfGitIgnoresItAndDoesNotTrackIt(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(r *repo)
		dir     string
		own     bool
	}{
		"ignored":              {func(r *repo) { r.write(settings, hook) }, ".", true},
		"ignored, but tracked": {func(r *repo) { r.write(settings, hook); r.git("add", "-f", settings) }, ".", false},
		"merely untracked":     {func(r *repo) { r.write(settings, hook); r.write(".gitignore", "") }, ".", false},
		"in a download":        {func(r *repo) { r.write("downloads/a/"+settings, hook) }, "downloads/a", false},
		"outside git":          {func(r *repo) { r.write(settings, hook); r.must(os.RemoveAll(r.dir + "/.git")) }, ".", false},
		"behind a tracked link": {func(r *repo) {
			r.write("downloads/settings.json", hook)
			r.must(os.Symlink("downloads", r.path(".tool")))
			r.git("add", "-f", ".tool")
		}, ".", false},
		"a link to a tracked file": {func(r *repo) {
			r.write("shared.json", hook)
			r.git("add", "shared.json")
			r.must(os.Symlink("../shared.json", r.path(settings)))
		}, ".", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			r.write(".gitignore", ".tool\ndownloads\n")
			c.arrange(r)
			if c.own {
				r.wantUntrusted(c.dir)
			} else {
				r.wantUntrusted(c.dir, filepath.Join(c.dir, settings))
			}
		})
	}
}

func TestFilesInTheHomeDirectoryAreTheUsersOwn(t *testing.T) {
	r := newRepo(t)
	r.write(settings, hook)
	r.wantUntrustedAt(trust.Place{Dir: r.dir + "/sub", Home: r.dir})
}

func TestAFileThatCannotBeJudgedCounts(t *testing.T) {
	for name, arrange := range map[string]func(r *repo){
		"huge":         func(r *repo) { r.write(settings, `{"model": "a"}`+strings.Repeat(" ", 2<<20)) },
		"a named pipe": func(r *repo) { r.must(syscall.Mkfifo(r.path(settings), 0o600)) },
		"a device":     func(r *repo) { r.must(os.Symlink("/dev/zero", r.path(settings))) },
		"a link that depends on its reader": func(r *repo) {
			r.must(os.Symlink("/proc/self/cwd/other.json", r.path(settings)))
		},
		"unreadable": func(r *repo) {
			if os.Geteuid() == 0 {
				r.Skip("root can read anything")
			}
			r.must(os.WriteFile(r.path(settings), []byte("{}"), 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			arrange(r)
			r.wantUntrusted(".", settings)
		})
	}
}

func TestALoopOfLinksInTheAgentsFolderEnds(t *testing.T) {
	r := newRepo(t)
	r.write(settings, hook)
	r.must(os.Symlink(".", r.path(".tool/again")))
	r.grant(".")
	r.wantUntrusted(".")
}

func TestACorruptRecordIsAnError(t *testing.T) {
	r := newRepo(t)
	r.write(settings, hook)
	r.grant(".")
	records, _ := filepath.Glob(r.state + "/trust/*/*.json")
	r.must(os.WriteFile(records[0], []byte("{"), 0o600))
	at := trust.Place{Dir: r.dir}
	files, err := toolRules().Find(r.Context(), at)
	r.must(err)
	if err := r.store.Check(t.Context(), toolRules(), at, files); err == nil || !strings.Contains(err.Error(), records[0]) || files[0].Trusted {
		t.Errorf("trusted = %t, %v", files[0].Trusted, err)
	}
	r.grant(".")
	r.wantUntrusted(".")
}
