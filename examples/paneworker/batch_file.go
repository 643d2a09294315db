package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/panekit/panekit/backend/agent"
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
	var tasks []worker.Task
	profiles, lineOf, copies := map[string]*agent.Profile{}, map[string]int{}, map[string]int{}
	lines, number := bufio.NewScanner(decoded(f)), 1
	lines.Buffer(nil, maxRow)
	for ; lines.Scan(); number++ {
		text := bytes.TrimSpace(lines.Bytes())
		if len(text) == 0 {
			continue
		}
		t, err := parseRow(text, defaults, profiles)
		if err == nil && t.ID == "" {
			// Its place in the file is left out, so that adding a row does not run the others again.
			dir, _ := filepath.Abs(t.Dir)
			t.ID = fingerprint(name, t.Agent.Name, dir, t.Prompt, t.Model, t.Effort, t.Resume, t.Permission)
			if copies[t.ID]++; copies[t.ID] > 1 {
				t.ID = fmt.Sprint(t.ID, "-", copies[t.ID])
			}
		}
		if first, taken := lineOf[t.ID]; taken && err == nil {
			err = fmt.Errorf("the id %q is on line %d too", t.ID, first)
		}
		if err == nil {
			err = check(&t)
		}
		if err != nil {
			return nil, usage("%s line %d: %w", name, number, err)
		}
		tasks, lineOf[t.ID] = append(tasks, t), number
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, usage("%s line %d: longer than the limit of %d bytes", name, number, maxRow)
	case err != nil:
		return nil, usage("%w", err)
	case len(tasks) == 0:
		return nil, usage("%s holds no task", name)
	}
	return tasks, nil
}

func parseRow(text []byte, spec taskSpec, profiles map[string]*agent.Profile) (worker.Task, error) {
	switch {
	case !utf8.Valid(text):
		return worker.Task{}, errors.New("the text is not UTF-8; save it as UTF-8")
	case text[0] != '{':
		return worker.Task{}, errors.New("each line must be one JSON object")
	}
	spec.Command = slices.Clone(spec.Command) // decoding would write over the default
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&spec); err != nil {
		return worker.Task{}, err
	}
	if decoder.InputOffset() < int64(len(text)) {
		return worker.Task{}, errors.New("text follows the object; each line must be one JSON object")
	}
	return spec.task(profiles)
}

// findProgram refuses a missing agent before any task has started.
func findProgram(t *worker.Task) error {
	program := slices.Concat(t.Command, t.Agent.Command)[0]
	if _, own := t.Env["PATH"]; own && !strings.Contains(program, "/") {
		return nil // it is looked up at the launch
	}
	_, err := exec.LookPath(program)
	return err
}

// fingerprint returns a short name for a file, and for whatever else is given.
func fingerprint(file string, more ...any) string {
	abs, _ := filepath.Abs(file) // without a working directory, opening it fails too
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q %q", abs, more)))
}
