package main

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestAnUnreachableServerIsNamed(t *testing.T) {
	// The port is held, so that nothing else can come to listen on it.
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			conn.Close()
		}
	}()
	at := l.Addr().String()
	for _, args := range [][]string{
		{"worker", "-address", at, "-state-dir", t.TempDir()},
		{"batch", "-address", at, "b", writeLines(t, Task{ID: "a", Prompt: "x", Dir: "/", Agent: "claude"})},
	} {
		wantError(t, run(t.Context(), args, io.Discard, io.Discard), "no Temporal server at "+at)
	}
}

func TestABadBatchIsRefusedBeforeAnythingIsSent(t *testing.T) {
	f := newFleet(t)
	good := `{"id":"a","prompt":"x","dir":"/","agent":"claude"}` + "\n"
	with := func(fields string) string {
		return good + `{"id":"b","prompt":"x","dir":"/","agent":"claude",` + fields + "}"
	}
	for _, c := range []struct{ file, want string }{
		{"", "1 to 500 tasks, not 0"},
		{strings.Repeat(good, 501), "not 501"},
		{good + "{", "task 2: unexpected EOF"},
		{"\uFEFF" + good + "\r\n{", "task 2: unexpected EOF"},
		{good + good, `task 2: the id "a" is used twice`},
		{with(`"promt":"x"`), `task 2: json: unknown field "promt"`},
		{with(`"id":"a/b"`), "task 2: an id is"},
		{with(`"prompt":" "`), "task 2: the prompt is empty"},
		{with(`"prompt":"` + "\xff" + `"`), "not UTF-8"},
		{with(`"dir":"repo"`), "task 2: dir must be an absolute path"},
		{with(`"agent":"clod"`), "clod"},
		{with(`"permission":"root"`), "root"},
		{with(`"timeout":"soon"`), `task 2: the timeout "soon"`},
		{with(`"env":["KEY=hunter2"]`), "task 2: env holds only the names"},
		{with(`"prompt":"` + strings.Repeat("x", maxBatchBytes) + `"`), "split it"},
		{with(`"prompt":"` + strings.Repeat("<", maxBatchBytes/4) + `"`), "split it"},
	} {
		f.must(os.WriteFile(f.path("tasks"), []byte(c.file), 0o600))
		_, err := f.do("batch", f.name, f.path("tasks"))
		wantError(t, err, c.want)
	}
	_, err := f.do("wait", f.name)
	wantError(t, err, "not found")
}

func TestABatchsNameIsUsedOnce(t *testing.T) {
	f := newFleet(t)
	f.submit(patient, f.task("a"))
	_, err := f.do("batch", f.name, writeLines(t, f.task("b")))
	wantError(t, err, "fleet wait "+f.name)
	f.must(f.client.TerminateWorkflow(f.ctx, f.name, "", "test"))
}

func TestAStateDirectoryKeepsItsNameAndItsServer(t *testing.T) {
	dir := t.TempDir()
	first, _ := identify(dir, "one/default")
	again, _ := identify(dir, "one/default")
	other, _ := identify(t.TempDir(), "one/default")
	if first == "" || again != first || other == first {
		t.Errorf("the names are %q, then %q, and elsewhere %q", first, again, other)
	}
	_, err := identify(dir, "one/staging")
	wantError(t, err, "serves one/default, not one/staging")
}

func TestTheCoreModuleDoesNotDependOnTemporal(t *testing.T) {
	const core = "../.."
	list := exec.CommandContext(t.Context(), "go", "list", "-e", "-deps", "-test", "./...")
	list.Dir, list.Stderr = core, t.Output()
	packages, err := list.Output()
	if err != nil || !slices.Contains(strings.Fields(string(packages)), "github.com/panekit/panekit/backend/worker") {
		t.Fatalf("go list: %v\n%s", err, packages)
	}
	texts := map[string][]byte{"the list of imports": packages}
	for _, name := range []string{"go.mod", "go.sum"} {
		if texts[name], err = os.ReadFile(filepath.Join(core, name)); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range texts {
		if strings.Contains(string(text), "temporal") {
			t.Errorf("%s names Temporal", name)
		}
	}
}
