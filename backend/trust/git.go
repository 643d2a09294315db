package trust

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/panekit/panekit/internal/statefile"
)

// gitTimeout ends a git that hangs, as on a .gitignore that is a named pipe.
const gitTimeout = 30 * time.Second

// git runs a git command in the checkout at root, and returns its NUL-separated output.
func git(ctx context.Context, root string, input []string, args ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	// Reading the index would run the program that core.fsmonitor names.
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=", "--work-tree=" + root}, args...)...)
	cmd.Dir = root
	// Under a git hook, the inherited variables are about another repository or index.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") && !strings.HasPrefix(entry, "GIT_CONFIG")
	})
	// A partial clone would fetch what it lacks, by a command of the repository's choosing.
	cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=none", "GIT_CEILING_DIRECTORIES="+filepath.Dir(root))
	cmd.Stdin = strings.NewReader(strings.Join(input, "\x00"))
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(string(exit.Stderr)))
	}
	if err != nil {
		return nil, fmt.Errorf("git %s in %s: %w", args[0], root, err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), nil
}

// ownPaths returns the paths of the files that are the user's own, because git ignores
// them and does not track them. Python's bytecode need not be ignored. A file of which git cannot tell is not among them.
func ownPaths(ctx context.Context, files []File) map[string]bool {
	checkouts := map[string]Checkout{}
	byRoot := map[string][]File{}
	for _, f := range files {
		if _, known := checkouts[f.Dir]; !known {
			checkouts[f.Dir] = Locate(f.Dir)
		}
		if c := checkouts[f.Dir]; c.inGit {
			byRoot[c.Root] = append(byRoot[c.Root], f)
		}
	}
	own := map[string]bool{}
	for root, files := range byRoot {
		for _, path := range ownPathsIn(ctx, root, files) {
			own[path] = true
		}
	}
	return own
}

// ownPathsIn is ownPaths for the files of one checkout.
func ownPathsIn(ctx context.Context, root string, files []File) (own []string) {
	// The prefix keeps git from reading a leading colon as a pattern's option.
	relative := func(path string) string {
		rel, _ := within(root, path)
		return "./" + rel
	}
	var asked []string
	entries := make([]string, len(files))
	for i, f := range files {
		entries[i] = relative(firstLink(f.Dir, f.Path))
		asked = append(asked, entries[i])
		if f.Dir != root {
			asked = append(asked, relative(f.Dir))
		}
	}
	answers, err := git(ctx, root, asked, "check-ignore", "--no-index", "--stdin", "-z")
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	noneIgnored := hasExited && exit.ExitCode() == 1
	if err != nil && !noneIgnored || noneIgnored && !slices.ContainsFunc(entries, isBytecode) {
		return nil
	}
	ignored := map[string]bool{}
	for _, path := range answers {
		ignored[path] = true
	}
	isTracked, err := trackedIn(ctx, root)
	if err != nil {
		return nil
	}
	for i, f := range files {
		// In an ignored directory, such as a download, being ignored says nothing about a file's author.
		isLocal := ignored[entries[i]] || isBytecode(entries[i])
		if isLocal && !ignored[relative(f.Dir)] && !isTracked(filepath.Join(root, entries[i])) && !isTracked(statefile.RealPath(f.Path)) {
			own = append(own, f.Path)
		}
	}
	return own
}

// isBytecode says whether path is one that Python writes by itself when a script imports another.
func isBytecode(path string) bool {
	return filepath.Ext(path) == ".pyc" && filepath.Base(filepath.Dir(path)) == "__pycache__"
}

// trackedIn returns a test for whether git tracks a path, in any letter case, or a submodule that holds it.
func trackedIn(ctx context.Context, root string) (func(path string) bool, error) {
	names, err := git(ctx, root, nil, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	tracked := make(map[string]bool, len(names))
	for _, name := range names {
		tracked[fold(name)] = true
	}
	return func(path string) bool {
		rel, inside := within(root, path)
		return inside && slices.ContainsFunc(upFrom(rel, "."), func(name string) bool { return tracked[fold(name)] })
	}, nil
}

// firstLink returns the first symbolic link on the way from dir to path, or else path. git knows nothing beyond a link.
func firstLink(dir, path string) string {
	for _, step := range slices.Backward(upFrom(path, dir)) {
		if _, err := os.Readlink(step); err == nil {
			return step
		}
	}
	return path
}
