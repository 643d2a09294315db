package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// firstCommit is in every checkout that has the project's history.
const firstCommit = "55b4a3e4a188a956467ba1c364596edb8c6dd448"

// releases returns the commits whose runs today's code must take over.
// Before changing a stored format, add the last commit that writes the old one.
func releases() []string {
	return []string{
		"b332ec05cadabf551698845d776aa755581ab8d1", // receipts of format version 1
	}
}

// TestUpgrade runs scripts in which $RELEASED is the paneworker of a release,
// and $PROFILE is that release's profile of the scripted agent.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	for _, commit := range releases() {
		t.Run(commit[:7], func(t *testing.T) {
			t.Parallel()
			source := exportCommit(t, commit)
			binary := filepath.Join(source, "paneworker")
			// With -trimpath the build cache serves every later run of the test.
			output(t, source, nil, "go", "build", "-trimpath", "-buildvcs=false", "-o", binary, "./examples/paneworker")
			runScripts(t, "testdata/upgrade", "tmux", "RELEASED="+binary, "PROFILE="+filepath.Join(source, "backend/backendtest/scripted.toml"))
		})
	}
}

// exportCommit returns a directory that holds the files of a commit.
func exportCommit(t *testing.T, commit string) string {
	t.Helper()
	has := func(commit string) bool { return exec.Command("git", "cat-file", "-e", commit).Run() == nil }
	if !has(commit) && !has(firstCommit) {
		t.Skip("a release is built from git history, and this copy has none; use a full clone, or run git fetch --unshallow")
	}
	dir := t.TempDir()
	output(t, dir, output(t, "../..", nil, "git", "archive", commit), "tar", "-xf", "-")
	return dir
}

// output runs a command in dir, and returns its stdout.
func output(t *testing.T, dir string, stdin []byte, argv ...string) []byte {
	t.Helper()
	var said strings.Builder
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(stdin), &said
	cmd.Env = append(cmd.Environ(), "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, &said)
	}
	return out
}

// cmdCovers checks that each line of JSON in one file has all the fields of the same line in another.
func cmdCovers(ts *testscript.TestScript, _ bool, files []string) {
	decode := func(file string) (values []any) {
		for line := range strings.Lines(ts.ReadFile(file)) {
			var value map[string]any
			ts.Check(json.Unmarshal([]byte(line), &value))
			delete(value, "time") // when an event was printed
			values = append(values, value)
		}
		return values
	}
	got, want := decode(files[0]), decode(files[1])
	if len(got) != len(want) || len(want) == 0 {
		ts.Fatalf("%s has %d lines, and %s has %d", files[0], len(got), files[1], len(want))
	}
	for i := range want {
		ts.Check(covers(got[i], want[i], fmt.Sprint("line ", i+1)))
	}
}

// covers returns an error unless got is want, but for fields that were added.
func covers(got, want any, path string) error {
	wantFields, isObject := want.(map[string]any)
	if !isObject && !reflect.DeepEqual(got, want) {
		return fmt.Errorf("%s is %v, want %v", path, got, want)
	}
	gotFields, _ := got.(map[string]any)
	for name, value := range wantFields {
		if err := covers(gotFields[name], value, path+"."+name); err != nil {
			return err
		}
	}
	return nil
}
