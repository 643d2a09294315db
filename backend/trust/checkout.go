package trust

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/panekit/panekit/internal/statefile"
)

// A Checkout is the git working tree that holds a directory. Its paths are absolute and free of symbolic links.
type Checkout struct {
	// Root is the top of the working tree. Outside git it is the directory itself.
	Root string
	// Main is the top of the repository's main checkout, or the repository itself if that
	// is bare. It differs from Root only in a linked worktree.
	Main string

	inGit bool
}

// Locate finds the checkout that holds dir. It does not run git.
func Locate(dir string) Checkout {
	dir = statefile.RealPath(dir)
	for _, root := range upFrom(dir, "") {
		// A .git directory with no HEAD is no repository, and git looks further up.
		if _, err := os.Stat(filepath.Join(root, ".git", "HEAD")); err == nil {
			return Checkout{Root: root, Main: root, inGit: true}
		}
		gitDir := readPointer(root, ".git", "gitdir: ")
		if gitDir == "" {
			continue
		}
		c := Checkout{Root: root, Main: root, inGit: true}
		// A submodule has a .git file too, but only a linked worktree has a common directory.
		if common := readPointer(gitDir, "commondir", ""); common != "" {
			c.Main = strings.TrimSuffix(common, "/.git")
		}
		return c
	}
	return Checkout{Root: dir, Main: dir}
}

// readPointer returns the path that a file of git's in dir gives after prefix, or "" if it gives none.
func readPointer(dir, name, prefix string) string {
	const longestPath = 8 << 10
	file, err := openRegular(filepath.Join(dir, name))
	if err != nil {
		return ""
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, longestPath))
	target, found := strings.CutPrefix(strings.TrimRight(string(text), "\r\n"), prefix)
	if err != nil || !found || target == "" {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return statefile.RealPath(target)
}

// directories returns those in which an agent that starts in dir looks for the files of a rule.
func (c Checkout) directories(dir string, r Rule) []string {
	dirs := []string{dir}
	switch {
	case r.Reach == Repository && c.inGit:
		dirs = upFrom(dir, c.Root)
	case r.Reach == Repository || r.Reach == Parents:
		dirs = upFrom(dir, "")
	}
	if r.MainCheckout && c.Main != c.Root {
		for _, own := range dirs {
			if rel, ok := within(c.Root, own); ok {
				dirs = append(dirs, filepath.Join(c.Main, rel))
			}
		}
	}
	return dirs
}

// name returns what a record calls a file. It is the same in every worktree of the repository, even one that lies inside another.
func (c Checkout) name(f File) string {
	if holder := Locate(f.Dir); holder.Main == c.Main {
		c = holder
	}
	for _, top := range []string{c.Root, c.Main} {
		if rel, ok := within(top, f.Path); ok {
			return rel
		}
	}
	return f.Path
}

// upFrom returns dir and its parents, up to last or else to the top of the file system.
func upFrom(dir, last string) []string {
	dirs := []string{dir}
	for dir != last && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// within returns path relative to dir, and whether it is dir or lies beneath it.
func within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}
