package main

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/panekit/panekit/backend/worker"
)

// An idDeriver gives ids to the rows of one batch file that have none. What is to be done
// counts. A row's place and its timeouts do not, so that changing them runs nothing again.
type idDeriver struct {
	file   string
	hasRun func(worker.Task) bool
	// copies counts the rows that each id was derived for.
	copies map[string]int
}

func newIDDeriver(file string, hasRun func(worker.Task) bool) *idDeriver {
	return &idDeriver{file: file, hasRun: hasRun, copies: map[string]int{}}
}

// derive returns the id of the next row, whose own "env" is rowEnv. A task that has run
// under the id that the first release derived keeps that id.
func (d *idDeriver) derive(t worker.Task, rowEnv []string) (string, error) {
	id, err := worker.DeriveID(d.file, t)
	if err != nil {
		return "", err
	}
	current, former := t, t
	current.ID = d.numbered(id)
	former.ID = d.numbered(fingerprint(d.file, t.Agent.Name, truePath(t.Dir), promptText(t.Prompt),
		t.Command, t.Args, rowEnv, t.Model, t.Effort, t.Resume, t.Permission))
	if d.hasRun(former) && !d.hasRun(current) {
		return former.ID, nil
	}
	return current.ID, nil
}

// numbered tells apart the rows that hold the same task, each of which is run.
func (d *idDeriver) numbered(id string) string {
	d.copies[id]++
	if d.copies[id] == 1 {
		return id
	}
	return fmt.Sprint(id, "-", d.copies[id])
}

// promptText is the same however an editor ends the prompt's lines.
func promptText(prompt string) string {
	return strings.TrimRight(strings.ReplaceAll(prompt, "\r\n", "\n"), "\n")
}

// truePath returns the one name that a file has, however it was reached. A pipe keeps the name it was given.
func truePath(path string) string {
	abs, _ := filepath.Abs(path) // without a working directory, opening it fails too
	if resolved, err := filepath.EvalSymlinks(abs); err == nil {
		return resolved
	}
	return abs
}

// fingerprint returns a short name for some strings and lists of them.
func fingerprint(parts ...any) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
