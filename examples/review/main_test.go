package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/panekit/panekit/backend/backendtest"
)

func TestMain(m *testing.M) {
	backendtest.Main()
	testscript.Main(m, map[string]func(){"review": main})
}

func TestReviewPrintsTheReportOfAStandInForClaude(t *testing.T) {
	home := t.TempDir()
	standIn := backendtest.Agent{Default: []backendtest.Step{{Report: backendtest.Whole, Body: "No faults."}, {Say: "Done."}}}
	script := "#!/bin/sh\nexec '" + strings.Join(standIn.Argv(), "' '") + "' \"$@\"\n"
	if err := os.WriteFile(filepath.Join(home, "claude"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "review")
	cmd.Dir, cmd.Stderr = t.TempDir(), t.Output()
	cmd.Env = []string{"PATH=" + home + ":/usr/bin:/bin", "HOME=" + home, "GORACE=atexit_sleep_ms=0"}
	if out, err := cmd.Output(); err != nil || string(out) != "No faults.\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
