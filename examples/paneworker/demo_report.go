package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// writeReport does the demo agent's one task, whatever it is asked, and returns its last words.
func writeReport(ctx context.Context, dir string) string {
	text, err := describeDir(ctx, dir)
	path := os.Getenv("PANEKIT_REPORT")
	if err == nil && path != "" {
		err = os.WriteFile(path, []byte(text+os.Getenv("PANEKIT_REPORT_END")+"\n"), 0o600)
		text = "I have written the report."
	}
	switch {
	case errors.Is(err, context.Canceled):
		return "● Interrupted."
	case err != nil:
		return "✗ " + err.Error()
	}
	return "● " + text
}

// A tally counts files.
type tally struct {
	files int
	bytes int64
}

func (t tally) plus(size int64) tally { return tally{t.files + 1, t.bytes + size} }

// describeDir returns Markdown about the files below dir, less hidden folders.
func describeDir(ctx context.Context, dir string) (string, error) {
	const maxFiles, maxRows = 100_000, 50
	var total tally
	unread := 0
	entries, types := map[string]tally{}, map[string]tally{}
	root := strings.TrimSuffix(dir, "/") + "/" // the slash follows a symbolic link
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		path = strings.TrimPrefix(path, root)
		switch {
		case err != nil && path == "":
			return err
		case total.files == maxFiles:
			return fs.SkipAll
		case err != nil:
			unread++
			return fs.SkipDir
		case entry.IsDir() && path != "" && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			top, ext := strings.SplitAfter(path, "/")[0], cmp.Or(filepath.Ext(path), "(none)")
			total, entries[top], types[ext] = total.plus(info.Size()), entries[top].plus(info.Size()), types[ext].plus(info.Size())
		}
		return ctx.Err()
	})
	if err != nil {
		return "", err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n\nFiles: %d. Bytes: %d. Hidden folders are left out.\n", oneLine(filepath.Base(dir)), total.files, total.bytes)
	if total.files == maxFiles {
		b.WriteString("There are more: the count stopped there.\n")
	}
	if unread > 0 {
		fmt.Fprintf(&b, "Folders that could not be read: %d.\n", unread)
	}
	table := func(heading string, tallies map[string]tally) {
		names := slices.SortedFunc(maps.Keys(tallies), func(a, b string) int {
			return cmp.Or(cmp.Compare(tallies[b].bytes, tallies[a].bytes), cmp.Compare(a, b))
		})
		fmt.Fprintf(&b, "\n| %s | Files | Bytes |\n|---|--:|--:|\n", heading)
		for _, name := range names[:min(maxRows, len(names))] {
			fmt.Fprintf(&b, "| %s | %d | %d |\n", strings.ReplaceAll(oneLine(name), "|", `\|`), tallies[name].files, tallies[name].bytes)
		}
		if len(names) > maxRows {
			fmt.Fprintf(&b, "\nAnd %d smaller ones.\n", len(names)-maxRows)
		}
	}
	if total.files > 0 {
		table("Entry", entries)
		table("Type", types)
	}
	return b.String(), nil
}
