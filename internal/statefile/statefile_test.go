package statefile_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/statefile"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func TestStateDirIsTheFirstThatIsSet(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	for _, c := range []struct{ explicit, own, xdg, want string }{
		{"/a", "/b", "/c", "/a"},
		{"", "/b", "/c", "/b"},
		{"", "", "/c", "/c/panekit"},
		{"", "", "relative", "/home/u/.local/state/panekit"},
		{"here", "", "", filepath.Join(awaittest.Must(os.Getwd()), "here")},
	} {
		t.Setenv("PANEKIT_STATE_DIR", c.own)
		t.Setenv("XDG_STATE_HOME", c.xdg)
		if got := awaittest.Must(statefile.StateDir(c.explicit)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestDirectoriesAreMadePrivateAndLinksRefused(t *testing.T) {
	dir := t.TempDir()
	awaittest.Must(0, errors.Join(os.Mkdir(dir+"/open", 0o755), os.Symlink("open", dir+"/link")))
	awaittest.Must(0, statefile.MkdirAll(dir+"/a/b"))
	awaittest.Must(0, statefile.MkdirAll(dir+"/open"))
	for _, path := range []string{dir + "/a/b", dir + "/a", dir + "/open"} {
		if mode := awaittest.Must(os.Stat(path)).Mode().Perm(); mode != 0o700 {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
	if err := statefile.MkdirAll(dir + "/link"); !errors.Is(err, statefile.ErrNotPrivate) {
		t.Errorf("got %v", err)
	}
}

func TestKeysAreSafeAndDistinct(t *testing.T) {
	safe := regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,42}$`)
	long := strings.Repeat("x", 5000)
	seen := map[string]bool{}
	for _, id := range []string{"", ".", "..", "../x", "x", "X", "-x", "a/b", "a.b", "a b", "\x00", "\xff", "\xfe", "\u00e9", "e\u0301", long, long + "y"} {
		key := statefile.Key(id)
		if !safe.MatchString(key) || seen[key] {
			t.Errorf("Key(%.20q) = %q", id, key)
		}
		seen[key] = true
	}
}

func TestReadersSeeOnlyWholePrivateFiles(t *testing.T) {
	dir := t.TempDir()
	path := dir + "/file"
	awaittest.Must(0, os.WriteFile(path, nil, 0o644))
	var writers errgroup.Group
	for _, safety := range []statefile.Safety{statefile.Durable, statefile.Atomic} {
		writers.Go(func() error {
			data := bytes.Repeat([]byte{byte(safety)}, 100_000)
			for range 20 {
				awaittest.Must(0, statefile.Write(path, data, safety))
				if got := awaittest.Must(os.ReadFile(path)); bytes.Count(got, got[:1]) != len(data) {
					return errors.New("read a mixture")
				}
			}
			return nil
		})
	}
	awaittest.Must(0, writers.Wait())
	awaittest.Must(0, os.MkdirAll(dir+"/full/of", 0o700))
	if err := statefile.Write(dir+"/full", nil, statefile.Atomic); err == nil || !strings.Contains(err.Error(), dir+"/full") {
		t.Errorf("writing over a directory: %v", err)
	}
	if mode, left := awaittest.Must(os.Stat(path)).Mode(), awaittest.Must(os.ReadDir(dir)); mode != 0o600 || len(left) != 2 {
		t.Errorf("mode %v, entries %v", mode, left)
	}
}

func TestJSONIsVersionedAndBadFilesAreNamed(t *testing.T) {
	path := t.TempDir() + "/state.json"
	var got struct{ N int }
	if err := statefile.ReadJSON(path, 2, &got); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	for _, v := range []any{struct{}{}, struct{ N int }{7}} {
		awaittest.Must(0, errors.Join(statefile.WriteJSON(path, 1, v, statefile.Atomic), statefile.ReadJSON(path, 2, &got)))
	}
	if got.N != 7 || statefile.WriteJSON(path, 1, []int{}, statefile.Atomic) == nil {
		t.Errorf("got %+v, or an array was written", got)
	}
	for text, want := range map[string]error{
		``: statefile.ErrCorrupt, `null`: statefile.ErrCorrupt, `{"N":1}`: statefile.ErrCorrupt, `{"version":1,"N"`: statefile.ErrCorrupt,
		`{"version":1,"N":"x"}`: statefile.ErrCorrupt, `{"version":3,"N":"x"}`: statefile.ErrNewer,
	} {
		awaittest.Must(0, os.WriteFile(path, []byte(text), 0o600))
		err := statefile.ReadJSON(path, 2, &got)
		if bad, ok := errors.AsType[*statefile.FormatError](err); !ok || bad.Path != path || !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
}

func TestHeldLockRefusesOrMakesWait(t *testing.T) {
	path := t.TempDir() + "/lock"
	held := awaittest.Must(statefile.TryLock(path))
	if _, err := statefile.TryLock(path); !errors.Is(err, statefile.ErrLocked) {
		t.Errorf("TryLock: %v", err)
	}
	if _, err := statefile.WaitLock(within(t, 10*time.Millisecond), path); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("WaitLock: %v", err)
	}
	awaittest.Must(0, errors.Join(held.Unlock(), held.Unlock(), awaittest.Must(statefile.TryLock(path)).Unlock()))
}

func TestLockExcludesThoughHoldersRemoveItsFile(t *testing.T) {
	path, ctx := t.TempDir()+"/lock", within(t, time.Minute)
	var holders atomic.Int32
	var rivals errgroup.Group
	for range 4 {
		rivals.Go(func() error {
			for range 500 {
				lock := awaittest.Must(statefile.WaitLock(ctx, path))
				if holders.Add(1) != 1 {
					t.Error("two holders")
				}
				awaittest.Must(os.Stat(path))
				holders.Add(-1)
				awaittest.Must(0, errors.Join(os.Remove(path), lock.Unlock()))
			}
			return nil
		})
	}
	awaittest.Must(0, rivals.Wait())
}

func TestBellHearsShellAndGoAndNobodyBlocks(t *testing.T) {
	path, ctx := t.TempDir()+"/bell", within(t, time.Minute)
	shell := func() error { return exec.CommandContext(ctx, "sh", "-c", `printf x 1<>"$0"`, path).Run() }
	awaittest.Must(0, errors.Join(statefile.Notify(path), shell(), statefile.MakeNotifier(path), statefile.Notify(path), shell()))
	bell := awaittest.Must(statefile.Listen(path))
	for _, ring := range []func() error{shell, bell.Notify, func() error { return statefile.Notify(path) }} {
		if err := bell.Wait(within(t, time.Millisecond)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with no ring: %v", err)
		}
		awaittest.Must(0, errors.Join(ring(), bell.Wait(ctx)))
	}
	var waiter errgroup.Group
	waiter.Go(func() error { return bell.Wait(ctx) })
	awaittest.Must(0, bell.Close())
	if err := waiter.Wait(); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestLockCanBeSeenWithoutBeingTaken(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	if statefile.IsLocked(path) {
		t.Error("a missing file is locked")
	}
	var watcher errgroup.Group
	ctx, stop := context.WithCancel(t.Context())
	defer func() { _ = watcher.Wait() }()
	defer stop()
	watcher.Go(func() error {
		for ctx.Err() == nil {
			statefile.IsLocked(path)
		}
		return nil
	})
	for range 500 {
		lock := awaittest.Must(statefile.TryLock(path))
		whileHeld := statefile.IsLocked(path)
		awaittest.Must(0, lock.Unlock())
		if after := statefile.IsLocked(path); !whileHeld || after {
			t.Fatalf("locked while held: %t; afterwards: %t", whileHeld, after)
		}
	}
}

func TestLockKnowsThatItsFileWasReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	first := awaittest.Must(statefile.TryLock(path))
	defer func() { _ = first.Unlock() }()
	awaittest.Must(0, os.Remove(path))
	second := awaittest.Must(statefile.TryLock(path))
	defer func() { _ = second.Unlock() }()
	if !first.Removed() || second.Removed() {
		t.Errorf("removed: the first %t, the second %t", first.Removed(), second.Removed())
	}
}

func TestBellShowsWhetherItHasAListener(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bell")
	bell := awaittest.Must(statefile.Listen(path))
	whileOpen := statefile.HasListener(path)
	awaittest.Must(0, bell.Close())
	if after := statefile.HasListener(path); !whileOpen || after {
		t.Errorf("a listener while open: %t; afterwards: %t", whileOpen, after)
	}
}
