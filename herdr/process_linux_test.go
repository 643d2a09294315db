package herdr_test

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

// commandsWith returns the /proc directories of the processes whose command line holds text.
func commandsWith(text string) (dirs []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(text)) {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	return dirs
}

func TestObserverOfAStillPaneEndsWithItsKilledOwner(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	kill := r.owner("open", "done: <nil>")
	pane := r.Panes()[0]
	r.eventually("the screen is still", func() bool { return strings.Contains(r.Screen(pane.ID), "ready") })
	r.eventually("an observer runs", func() bool { return len(commandsWith(pane.Terminal)) == 1 })
	kill()
	r.eventually("the observer has ended", func() bool { return len(commandsWith(pane.Terminal)) == 0 })
}

func TestSecretIsInNoArgvAndNoFile(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	secret := rand.Text()
	spec := r.spec("job", `echo "${#KEY}"; `+echo)
	spec.Env = map[string]string{"KEY": secret}
	r.shows(must(r.b.Open(r.ctx, spec))(r), "26\nready")
	if found := commandsWith(secret); found != nil {
		t.Errorf("the secret is in the command lines of %v", found)
	}
	r.ok(filepath.WalkDir(r.runtime, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && bytes.Contains(must(os.ReadFile(path))(r), []byte(secret)) {
			t.Errorf("the secret is in %s", path)
		}
		return err
	}))
}
