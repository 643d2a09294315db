package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/panekit/panekit/backend/worker"
)

// maxRow has room for the largest prompt with every character escaped.
const maxRow = 8 << 20

// readBatch returns all the tasks in a file, or an error that names the first bad line.
func readBatch(name string, defaults taskSpec, check func(*worker.Task) error) ([]worker.Task, error) {
	f, err := open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	b := batchReader{file: truePath(name), defaults: defaults, profiles: profiles{}, lineOf: map[string]int{}, copies: map[string]int{}}
	var tasks []worker.Task
	lines, number := bufio.NewScanner(decoded(f)), 1
	lines.Buffer(nil, maxRow)
	for ; lines.Scan(); number++ {
		// Files that were joined with cat have a byte order mark each.
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(text) == 0 {
			continue
		}
		t, err := b.task(text, number)
		if err == nil {
			err = check(&t)
		}
		if err != nil {
			return nil, usage("%s line %d: %w", f.Name(), number, err)
		}
		tasks = append(tasks, t)
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, usage("%s line %d: longer than the limit of %d MiB", f.Name(), number, maxRow>>20)
	case err != nil:
		return nil, usageError{err}
	case len(tasks) == 0:
		return nil, usage("%s holds no task", f.Name())
	}
	return tasks, nil
}

// A batchReader turns one file's rows into tasks with ids of their own.
type batchReader struct {
	file     string
	defaults taskSpec
	profiles profiles
	// lineOf has the line of each id, and copies counts the rows with each fingerprint.
	lineOf, copies map[string]int
}

func (b *batchReader) task(text []byte, line int) (worker.Task, error) {
	spec, err := parseRow(text, b.defaults)
	if err != nil {
		return worker.Task{}, err
	}
	t, err := spec.task(b.profiles)
	if err != nil {
		return t, err
	}
	if t.ID == "" {
		// What is to be done counts. The row's place and its timeouts do not, so that changing them runs nothing again.
		ownEnv := spec.Env[len(b.defaults.Env):]
		t.ID = fingerprint(b.file, t.Agent.Name, truePath(t.Dir), promptText(t.Prompt),
			t.Command, t.Args, ownEnv, t.Model, t.Effort, t.Resume, t.Permission)
		if b.copies[t.ID]++; b.copies[t.ID] > 1 {
			t.ID = fmt.Sprint(t.ID, "-", b.copies[t.ID])
		}
	}
	if first, taken := b.lineOf[t.ID]; taken {
		return t, fmt.Errorf("the id %q is on line %d too", t.ID, first)
	}
	b.lineOf[t.ID] = line
	return t, nil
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
