package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"

	"github.com/panekit/panekit/backend/worker"
)

// maxRow has room for the largest prompt with every character escaped.
const maxRow = 8 << 20

// readBatch returns all the tasks in a file, or an error that names the first bad line.
// hasRun says whether a task's id is that of a stored run which the task may use.
func readBatch(name string, defaults taskSpec, hasRun func(worker.Task) bool, check func(*worker.Task) error) ([]worker.Task, error) {
	f, err := open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	b := batchReader{defaults: defaults, profiles: profiles{}, ids: newIDDeriver(truePath(name), hasRun), lineOf: map[string]int{}}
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
	defaults taskSpec
	profiles profiles
	ids      *idDeriver
	// lineOf has the line of each id.
	lineOf map[string]int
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
		if t.ID, err = b.ids.derive(t, spec.Env[len(b.defaults.Env):]); err != nil {
			return t, err
		}
	}
	if first, taken := b.lineOf[t.ID]; taken {
		return t, fmt.Errorf("the id %q is on line %d too", t.ID, first)
	}
	b.lineOf[t.ID] = line
	return t, nil
}
