package main

import (
	"go/doc/comment"
	"go/parser"
	"go/token"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// These tests follow the tail package's own comment, with the commands and the program in it.

func recipe(t *testing.T) (copyOut, program, pipe string) {
	source := must(parser.ParseFile(token.NewFileSet(), "../../tmux/tail/doc.go", nil, parser.ParseComments))
	var blocks []string
	for _, block := range new(comment.Parser).Parse(source.Doc.Text()).Content {
		if code, ok := block.(*comment.Code); ok {
			blocks = append(blocks, code.Text)
		}
	}
	if len(blocks) != 3 {
		t.Fatalf("the comment has %d code blocks, want 3", len(blocks))
	}
	return blocks[0], blocks[1], blocks[2]
}

func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "PANEKIT="+must(filepath.Abs("../..")), "GOPROXY=off", "GOWORK=off", "GOFLAGS=")
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestTailCopiedAloneIntoAnEmptyModulePassesItsTests(t *testing.T) {
	t.Parallel()
	copyOut, _, _ := recipe(t)
	if out := shell(t, t.TempDir(), copyOut); !strings.Contains(out, "ok  \tfollow/tail") {
		t.Errorf("no tests ran:\n%s", out)
	}
}

func TestTailFedFromPipePaneGoesOnWhereTheScreenEnds(t *testing.T) {
	s := startServer(t)
	copyOut, program, pipe := recipe(t)
	copyOut, _, _ = strings.Cut(copyOut, "go test")
	if err := os.WriteFile(filepath.Join(s.dir, "main.go"), []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	s.show("before\n")
	shell(t, s.dir, copyOut)
	screen := shell(t, s.dir, pipe, "TMUX="+s.socket+",0,0")
	must(io.WriteString(s.pane, "\x1b[1m"+lines(1, 1000)))

	out := file(filepath.Join(s.dir, "pane.txt"))
	out.await(t, "line 1000.\n")
	if strings.TrimSpace(screen) != "before" || out.text() != lines(1, 1000) {
		t.Errorf("screen %q, then %.100q", screen, out.text())
	}
}
