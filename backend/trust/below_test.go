package trust_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/trust"
)

const skill = ".tool/skills/a.md"

func TestFilesBelowTheDirectoryCountUntilTheyAreRecorded(t *testing.T) {
	for name, c := range map[string]struct {
		arrange     func(r *repo)
		dir, holder string
	}{
		"tracked":              {func(r *repo) { r.commit() }, ".", "sub/a/b"},
		"untracked":            {func(*repo) {}, "sub", "sub/a/b"},
		"tracked, but ignored": {func(r *repo) { r.commit(); r.write(".gitignore", "a\n") }, ".", "sub/a"},
		"with an odd name":     {func(r *repo) { r.commit() }, ":[a]*", ":[a]*/\t\n"},
		"outside git":          {func(r *repo) { r.must(os.RemoveAll(r.dir + "/.git")) }, ".", "sub/a/b"},
		"in a download":        {func(r *repo) { r.write(".gitignore", "download\n") }, "download", "download/a"},
		"where git fails":      {func(r *repo) { r.write(".git/index", "broken") }, ".", "sub/a"},
		"in another clone":     {func(r *repo) { r.git("init", "-q", "sub/a") }, ".", "sub/a/b"},
		"in a submodule": {func(r *repo) {
			r.git("init", "-q", "lib")
			r.git("-C", "lib", "add", ".")
			r.git("-C", "lib", "commit", "-qm", "A change")
			r.commit()
		}, ".", "lib/a"},
		"behind a link": {func(r *repo) {
			r.must(os.Symlink("../other", r.path("sub/link")))
			r.must(os.Symlink(".", r.path("other/loop")))
			r.commit()
		}, "sub", "other/a"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			file := c.holder + "/" + skill
			r.write(file, "one")
			c.arrange(r)
			r.wantUntrusted(c.dir, file)
			r.grant(c.dir)
			r.wantUntrusted(c.dir)
			r.write(file, "two")
			r.wantUntrusted(c.dir, file)
		})
	}
}

func TestIgnoredFoldersAndThoseBesideTheDirectoryAreNotSearched(t *testing.T) {
	r := newRepo(t)
	r.write(".gitignore", "node_modules\n")
	r.write("sub/node_modules/a/"+skill, "")
	r.write("other/"+skill, "")
	r.write("sub/a/"+settings, hook)
	r.wantUntrusted("sub")
}

func TestARecordHoldsInAWorktreeBelowTheDirectory(t *testing.T) {
	r := newRepo(t)
	r.write("sub/"+skill, "")
	r.commit()
	r.grant(".")
	r.git("worktree", "add", "-q", "trees/one")
	r.wantUntrusted(".")
}

func TestTooManyFoldersOutsideGitRefuseOnlyARestrictedLaunch(t *testing.T) {
	r := newRepo(t)
	r.must(os.RemoveAll(r.dir + "/.git"))
	r.write("near/"+skill, "")
	for i := range 20_000 {
		r.must(os.Mkdir(r.dir+"/sub/"+strconv.Itoa(i), 0o700))
	}
	r.wantUntrusted(".", "near/"+skill)
	if _, err := toolRules().Find(t.Context(), trust.Place{Dir: r.dir, Restricted: true}); err == nil || !strings.Contains(err.Error(), "too many") {
		t.Errorf("got %v", err)
	}
}
