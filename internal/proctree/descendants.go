package proctree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend"
)

// maxCommand is the limit on [backend.Process.Command].
const maxCommand = 1 << 10

// Descendants returns the tree's running processes, oldest first and without the program
// itself. session is the id of the session that the program runs in.
func (s *Scanner) Descendants(ctx context.Context, tree Tree, session int) ([]backend.Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	members := s.newSearch(tree)
	program, _ := tree.root()
	running, err := members.find()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(running, olderFirst)
	var descendants []backend.Process
	for _, e := range running {
		if e.Process == program {
			continue
		}
		command, err := commandLine(e.PID)
		if errors.Is(err, os.ErrProcessDone) {
			continue
		}
		descendants = append(descendants, backend.Process{
			PID:     e.PID,
			Command: strings.ToValidUTF8(command[:min(len(command), maxCommand)], ""),
			Started: startTime(e.Start),
			Session: e.session, OwnSession: e.session != session,
		})
	}
	return descendants, nil
}

func olderFirst(a, b entry) int { return cmp.Or(cmp.Compare(a.Start, b.Start), a.PID-b.PID) }

// commandLine returns pid's arguments, or its name if it shows none.
func commandLine(pid int) (string, error) {
	seen, err := describe(pid)
	return cmp.Or(strings.Join(seen.Argv, " "), seen.Name), err
}
