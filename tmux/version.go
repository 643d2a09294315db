package tmux

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A version is a release of tmux.
type version struct {
	// name is what tmux calls itself, such as "3.3a" or "next-3.8".
	name string
	// rank is its major number, minor number and letter, or nil if it has no number.
	rank []int
}

var versionNumber = regexp.MustCompile(`(\d+)\.(\d+)([a-z]?)`)

func parseVersion(name string) version {
	parts := versionNumber.FindStringSubmatch(name)
	if parts == nil {
		return version{name: name}
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[2])
	return version{name, []int{major, minor, int((parts[3] + " ")[0])}}
}

func (v version) String() string { return v.name }

// atLeast takes a version with no number, such as "master", for the newest.
func (v version) atLeast(rank ...int) bool { return v.rank == nil || slices.Compare(v.rank, rank) >= 0 }

// rewritesPastes says that paste-buffer spells out control bytes unless it is given -S.
func (v version) rewritesPastes() bool { return v.atLeast(3, 7) }

// givesUpOnFormats says that a format which takes too long expands to nothing.
func (v version) givesUpOnFormats() bool { return v.atLeast(3, 7) }

// printsPlainly says that display-message has -l.
func (v version) printsPlainly() bool { return v.atLeast(3, 4) }

// crashesOnManualSize says that new-session kills a server whose global window-size is manual.
func (v version) crashesOnManualSize() bool { return v.atLeast(3, 3) && !v.atLeast(3, 7) }

var escapedVariable = regexp.MustCompile(`\\(\$[A-Za-z_{])`)

// plainTitle undoes the escapes that tmux adds to a pane's title.
func (v version) plainTitle(title string) string {
	switch {
	case v.atLeast(3, 7):
		return strings.ReplaceAll(title, `\\`, `\`)
	case v.atLeast(3, 4) && !v.atLeast(3, 5):
		return escapedVariable.ReplaceAllString(title, "$1")
	}
	return title
}
