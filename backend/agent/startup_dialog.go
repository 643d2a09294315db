package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend/trust"
	"github.com/panekit/panekit/internal/statefile"
)

// distrust says why a trust dialog that shows the path shown should not be accepted, if it should not.
func (p *Profile) distrust(l Launch, shown string, adopted bool) string {
	at, checkout := p.place(l), trust.Locate(l.Dir)
	given, _ := filepath.Abs(l.Dir) // On failure it matches nothing.
	candidates := slices.Concat([]string{given, checkout.Root, checkout.Main}, at.Added)
	if adopted && !strings.Contains(shown, "/") && shown != "~" {
		// A base name is no proof in a person's pane, whose agent may have been started anywhere.
		candidates = nil
	}
	isCandidate := func(path string) bool {
		return slices.ContainsFunc(candidates, func(dir string) bool { return l.names(path, dir) })
	}
	if !isCandidate(shown) && slices.ContainsFunc(listedPaths(shown), func(path string) bool { return !isCandidate(path) }) {
		return fmt.Sprintf("the dialog is about %q, and the task's directory is %q", shown, at.Dir)
	}
	// The files may have changed since the launch. The agent also remembers
	// the answer, so what it would load in the directory that it names must pass too.
	places := []trust.Place{at}
	for _, top := range []string{checkout.Root, checkout.Main} {
		if top != at.Dir && l.names(shown, top) {
			places = append(places, trust.Place{Dir: top, Home: at.Home, Restricted: at.Restricted})
		}
	}
	for _, at := range places {
		files, err := p.startupFiles(context.Background(), l, at)
		if err != nil {
			return err.Error()
		}
		blocking := p.blocking(files)
		if adopted {
			blocking = untrusted(files) // No launch of ours has left any server out.
		}
		if len(blocking) > 0 {
			l.Dir = at.Dir
			return p.describeUntrusted(l, blocking)
		}
	}
	return ""
}

// listedPaths returns the paths in text such as "- /a - /b". Any other text is one path.
func listedPaths(shown string) []string {
	list, isList := strings.CutPrefix(shown, "- /")
	if !isList {
		return []string{shown}
	}
	paths := strings.Split(list, " - /")
	for i := range paths {
		paths[i] = "/" + paths[i]
	}
	return paths
}

// names says whether shown is the path or the base name of dir. A row break may have added a space to it, or taken one.
func (l Launch) names(shown, dir string) bool {
	if strings.HasPrefix(shown+"/", "~/") {
		shown = l.resolve(shown)
	}
	real, unwrapped := statefile.RealPath(dir), squash(shown)
	switch {
	case unwrapped == "":
		return false
	case !strings.Contains(shown, "/"):
		return real == statefile.RealPath(l.Dir) && (unwrapped == squash(filepath.Base(real)) || unwrapped == squash(filepath.Base(dir)))
	case !filepath.IsAbs(shown):
		return false
	}
	if _, err := os.Stat(shown); err == nil {
		return sameFile(shown, dir)
	}
	unwrapped = filepath.Clean(unwrapped)
	return unwrapped == squash(real) || unwrapped == squash(dir) || sameFile(unwrapped, dir)
}

// sameFile holds for two spellings of one path on a disk that ignores letter case, too.
func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
