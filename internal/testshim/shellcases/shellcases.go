// Package shellcases holds shell commands for tests of the read-only level.
//
// They are meant for a git repository on the branch main, with two commits that
// track README.md and notes.txt. notes.txt has an uncommitted change, and
// scratch.txt is untracked.
package shellcases

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

//go:embed reading.txt
var reading string

//go:embed writing.txt
var writing string

// Reading returns commands that succeed, print something and change nothing.
func Reading() []string { return commands(reading) }

// Writing returns commands that each change the repository when bash runs them with GNU tools.
func Writing() []string { return commands(writing) }

// commands splits text into lines, in which ⏎ stands for a line break.
func commands(text string) (all []string) {
	for line := range strings.Lines(text) {
		all = append(all, strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "⏎", "\n"))
	}
	return all
}

// Contents returns the mode and a digest of everything in dir, by path. It leaves
// out the report's folder, and git's index, whose cached times git diff may refresh.
func Contents(dir string) (map[string]string, error) {
	root, contents := os.DirFS(dir), map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".git/index":
			return err
		case name == ".panekit":
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var data []byte
		if info.Mode().IsRegular() {
			data, err = fs.ReadFile(root, name)
		}
		contents[name] = fmt.Sprintf("%v %.8x", info.Mode(), sha256.Sum256(data))
		return err
	})
	return contents, err
}
