package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/worker"
)

func batchDefaults() taskSpec {
	return taskSpec{Command: []string{"agent", "--flag"}, Env: []string{"A=1"}, Permission: "read-only", Timeout: duration(time.Hour)}
}

func readRows(t testing.TB, file, text string) ([]worker.Task, error) {
	t.Helper()
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return readBatch(file, batchDefaults(), func(worker.Task) bool { return false }, func(*worker.Task) error { return nil })
}

func TestABatchReadsTheSameHoweverItWasSaved(t *testing.T) {
	const first, second = `{"id": "7", "prompt": "Café 日本", "command": ["other"], "env": {"A": "2"}, "blocked_timeout": "1m"}`, `{"id": "b", "prompt": "Two"}`
	const plain = first + "\n" + second + "\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	must(t, err)
	want := []worker.Task{
		{ID: "7", Prompt: "Café 日本", Command: []string{"other"}, Env: map[string]string{"A": "2"}, BlockedTimeout: time.Minute},
		{ID: "b", Prompt: "Two", Command: []string{"agent", "--flag"}, Env: map[string]string{"A": "1"}, BlockedTimeout: 1},
	}
	for i := range want {
		want[i].Permission, want[i].Timeout, want[i].ReportGrace = "read-only", time.Hour, 1
	}
	for name, text := range map[string]string{
		"plain":          plain,
		"Windows":        "\ufeff" + first + "\r\n\r\n \t\r\n" + second,
		"UTF-16":         utf16,
		"joined":         "\ufeff" + first + "\n\ufeff" + second,
		"a number as id": strings.Replace(plain, `"7"`, "7", 1),
		"flags as keys":  strings.NewReplacer("blocked_timeout", "blocked-timeout", `"id"`, `"ID"`).Replace(plain),
		"env as a list":  strings.Replace(plain, `{"A": "2"}`, `["A=2"]`, 1),
		"empty cells":    strings.Replace(plain, `"Two"`, `"Two", "permission": "", "timeout": "", "command": null`, 1),
	} {
		got, err := readRows(t, filepath.Join(t.TempDir(), "tasks"), text)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(worker.Task{}, "Agent")); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func badRows() map[string]string {
	return map[string]string{
		`[{"prompt": "x"}]`:                  "one whole JSON object",
		`{`:                                  "one whole JSON object",
		`{"prompt": "x"},`:                   "one whole JSON object",
		`{"prompt": "x"} {"prompt": "y"}`:    "one whole JSON object",
		"{\"prompt\": \"caf\xe9\"}":          "not UTF-8",
		"{\"id\": 1}\r{\"id\": 2}":           "carriage return",
		`{"task": "x"}`:                      `no key is named "task"`,
		`{"prompt": "x", "Prompt": "y"}`:     `"prompt" is given twice`,
		`{"id": "first"}`:                    "on line 1 too",
		`{"id": true}`:                       `"id" must be a string`,
		`{"timeout": 30}`:                    `"timeout" must be a length of time`,
		`{"trust": "no"}`:                    `"trust" must be true or false`,
		`{"command": "agent --fast"}`:        `"command" must be a list`,
		`{"env": {"A": null}}`:               `"env" must be`,
		`{"env": {"A=B": "c"}}`:              `"env" must be`,
		`{"prompt_file": "-"}`:               "cannot share stdin",
		`{"prompt_file": "/nowhere/at/all"}`: "/nowhere/at/all",
		`{"size": "big"}`:                    "COLSxROWS",
	}
}

func TestABadRowNamesItsLineAndCause(t *testing.T) {
	for row, want := range badRows() {
		_, err := readRows(t, filepath.Join(t.TempDir(), "tasks"), `{"id": "first", "prompt": "x"}`+"\n\n"+row+"\n")
		if !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), "tasks line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want line 3 and %q", row, err, want)
		}
	}
}

func TestARowKeepsItsIDWhenTheFileIsEdited(t *testing.T) {
	file := filepath.Join(t.TempDir(), "tasks")
	ids := func(rows []string) (ids []string) {
		tasks, err := readRows(t, file, strings.Join(rows, "\n"))
		must(t, err)
		for _, task := range tasks {
			ids = append(ids, task.ID)
		}
		return ids
	}
	rows := []string{
		`{"prompt": "x"}`, `{"prompt": "y"}`, `{"prompt": "x", "command": ["other"]}`, `{"prompt": "x", "args": ["-v"]}`,
		`{"prompt": "x", "env": {"B": "1", "C": "1"}}`, `{"prompt": "x", "env": {"B": "2"}}`, `{"prompt": "x", "dir": "sub"}`,
	}
	want := ids(rows)
	rows[0] = `{"timeout": "5m", "prompt": "x\r\n"}`
	slices.Reverse(rows)
	slices.Reverse(want)
	want = append(want, want[len(want)-1]+"-2")
	if diff := cmp.Diff(want, ids(append(rows, `{"prompt": "x"}`))); diff != "" {
		t.Errorf("ids (-want +got):\n%s", diff)
	}
}

func FuzzParseRow(f *testing.F) {
	for row := range badRows() {
		f.Add([]byte(row))
	}
	f.Add([]byte(`{"id": 1, "prompt": "a\n\u00e9", "command": ["x"], "env": ["K=V"], "keep": true, "timeout": "2d", "dir": null}`))
	f.Fuzz(func(t *testing.T, row []byte) {
		defaults := batchDefaults()
		spec, err := parseRow(row, defaults)
		if diff := cmp.Diff(batchDefaults(), defaults); diff != "" {
			t.Fatalf("the row changed the defaults:\n%s", diff)
		}
		if err != nil {
			return
		}
		var object map[string]json.RawMessage
		if err := json.Unmarshal(row, &object); err != nil {
			t.Fatalf("took a row that is no JSON object: %v", err)
		}
		var prompt string
		if json.Unmarshal(object["prompt"], &prompt) == nil && prompt != spec.Prompt {
			t.Errorf("the prompt is %q, want %q", spec.Prompt, prompt)
		}
		if len(spec.Env) == 0 || spec.Env[0] != "A=1" || min(spec.Timeout, spec.BlockedTimeout, spec.ReportGrace) < 0 {
			t.Errorf("lost a default, or took a negative time: %+v", spec)
		}
	})
}
