package report_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/report"
)

func TestSameIDIsTheSameSlotAndOtherIDsAreNot(t *testing.T) {
	r := newRig(t)
	first := r.Env()
	link := filepath.Join(t.TempDir(), "link")
	awaittest.Must(0, os.Symlink(r.dir, link))
	r.dir = link
	r.restart()
	if diff := cmp.Diff(first, r.Env()); diff != "" {
		t.Error(diff)
	}
	seen := map[string]bool{r.Path(): true}
	for _, id := range []string{"Task", "task.", "../task", "\xff", "\xfe", strings.Repeat("task", 1000)} {
		path := awaittest.Must(r.sealer.Prepare(id, r.dir)).Path()
		if seen[path] {
			t.Errorf("%q shares %s", id, path)
		}
		seen[path] = true
	}
}

func TestDirectoryWhoseNameIsNotUTF8KeepsItsSlot(t *testing.T) {
	r := newRig(t)
	dir := r.dir + "/\xff"
	if os.Mkdir(dir, 0o700) != nil {
		t.Skip("this file system refuses such names")
	}
	if want, got := awaittest.Must(r.sealer.Prepare("x", dir)).Path(), awaittest.Must(r.sealer.Lookup("x")).Path(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPrepareRefusesBadInput(t *testing.T) {
	r := newRig(t)
	linked, target := t.TempDir(), t.TempDir()
	awaittest.Must(0, os.Symlink(target, linked+"/.panekit"))
	r.write("")
	for id, dir := range map[string]string{"": r.dir, "missing": r.dir + "/no", "file": r.Path(), "linked": linked, testID: t.TempDir()} {
		wantErr(t, report.ErrInvalid)(r.sealer.Prepare(id, dir))
	}
	wantEmpty(t, target)
	wantErr(t, report.ErrNoSlot)(r.sealer.Lookup("missing"))
	wantErr(t, report.ErrInvalid)(report.NewSealer(report.Options{MaxBytes: -1}))
}

func TestStateIsMadeLateKeptPrivateAndRemovedWhole(t *testing.T) {
	r := newRig(t)
	r.state += "/new"
	awaittest.Must(report.NewSealer(report.Options{StateDir: r.state}))
	wantErr(t, fs.ErrNotExist)(os.Stat(r.state))
	r.restart()
	rep := awaittest.Must(r.SealBytes([]byte("abc")))
	if rep.Digest != "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" || string(awaittest.Must(os.ReadFile(rep.Path))) != "abc" {
		t.Errorf("got %+v", rep)
	}
	awaittest.Must(0, filepath.Walk(r.state, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	awaittest.Must(0, errors.Join(r.sealer.Remove(testID), r.sealer.Remove(testID)))
	wantEmpty(t, r.state+"/reports")
}

func TestTamperingIsFoundAndTheAgentsCopyKept(t *testing.T) {
	for name, tamper := range map[string]func(string) error{
		"same size": func(path string) error { return os.WriteFile(path, []byte("BODY\n"), 0o600) },
		"huge":      func(path string) error { return os.Truncate(path, 1<<36) },
		"deleted":   os.Remove,
		"FIFO":      func(path string) error { return errors.Join(os.Remove(path), syscall.Mkfifo(path, 0o600)) },
		"seal cut":  func(path string) error { return os.Truncate(filepath.Dir(path)+"/seal.json", 20) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.finish("body\n")
			awaittest.Must(0, tamper(awaittest.Must(r.Seal(r.ctx)).Path))
			wantErr(t, report.ErrTampered)(r.sealer.Load(testID))
			wantErr(t, report.ErrTampered)(r.Wait(r.ctx))
			if kept := awaittest.Must(r.Cleanup()); kept != r.Path() {
				t.Errorf("kept %q", kept)
			}
		})
	}
}

func TestOfRivalSealsExactlyOneWins(t *testing.T) {
	r := newRig(t)
	var rivals errgroup.Group
	var wins atomic.Int32
	for i := range 10 {
		rivals.Go(func() error {
			_, err := awaittest.Must(r.sealer.Prepare("contested", r.dir)).SealBytes(fmt.Append(nil, i))
			if err == nil {
				wins.Add(1)
			} else if !errors.Is(err, report.ErrSealed) {
				return err
			}
			return nil
		})
	}
	if err := rivals.Wait(); err != nil || wins.Load() != 1 {
		t.Errorf("%d won, error %v", wins.Load(), err)
	}
}

func TestCleanupKeepsOnlyWhatIsWrittenAndUnsealed(t *testing.T) {
	stray := func(r *rig) { awaittest.Must(0, os.WriteFile(r.folder()+"/report.txt", []byte("x"), 0o600)) }
	for name, act := range map[string]func(*rig) (kept string){
		"nothing":      func(*rig) string { return "" },
		"a blank file": func(r *rig) string { r.write("\n"); return "" },
		"folder gone":  func(r *rig) string { awaittest.Must(0, os.RemoveAll(r.folder())); return "" },
		"sealed":       func(r *rig) string { stray(r); r.finish("a\n"); awaittest.Must(r.Seal(r.ctx)); return "" },
		"unfinished":   func(r *rig) string { r.write("half"); return r.Path() },
		"not sealed":   func(r *rig) string { r.finish("a\n"); return r.Path() },
		"another file": func(r *rig) string { stray(r); return r.folder() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			want := act(r)
			for range 2 {
				if kept := awaittest.Must(r.Cleanup()); kept != want {
					t.Fatalf("kept %q, want %q", kept, want)
				}
			}
			if want == "" {
				wantEmpty(t, r.dir)
			} else if ignore := awaittest.Must(os.ReadFile(r.folder() + "/.gitignore")); string(ignore) != "*\n" {
				t.Errorf(".gitignore is %q", ignore)
			}
		})
	}
}

func TestGitDoesNotSeeTheReport(t *testing.T) {
	r := newRig(t)
	if exec.Command("git", "init", r.dir).Run() != nil {
		t.Skip("no git here")
	}
	r.finish("body\n")
	if out := awaittest.Must(exec.Command("git", "-C", r.dir, "status", "--porcelain").Output()); len(out) > 0 {
		t.Errorf("git status: %s", out)
	}
}

// churn is a process that keeps making and emptying .panekit in dir/work.
func churn(dir string) {
	sealer := awaittest.Must(report.NewSealer(report.Options{StateDir: dir + "/state"}))
	for range 500 {
		slot := awaittest.Must(sealer.Prepare(fmt.Sprint(os.Getpid()), dir+"/work"))
		awaittest.Must(0, os.WriteFile(slot.Path(), nil, 0o600))
		awaittest.Must(slot.Cleanup())
	}
}

func TestProcessesSharingADirectoryNeverTakeEachOthersFolders(t *testing.T) {
	dir := t.TempDir()
	awaittest.Must(0, os.Mkdir(dir+"/work", 0o700))
	var processes errgroup.Group
	for range 3 {
		processes.Go(func() error {
			cmd := exec.CommandContext(bounded(t), awaittest.Must(os.Executable()))
			cmd.Env = append(os.Environ(), "REPORT_TEST_CHURN="+dir)
			if out, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			return nil
		})
	}
	awaittest.Must(0, processes.Wait())
	wantEmpty(t, dir+"/work")
}

func TestReportSurvivesJSONWithInvalidUTF8Too(t *testing.T) {
	for body, encoded := range map[string]bool{"<a> & 世\x00\n": false, "a\xffb": true} {
		want := awaittest.Must(newRig(t).SealBytes([]byte(body)))
		data := awaittest.Must(json.Marshal(want))
		var got report.Report
		var fields map[string]string
		awaittest.Must(0, errors.Join(json.Unmarshal(data, &got), json.Unmarshal(data, &fields)))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		_, has := fields["body_base64"]
		if has != encoded || fields["body"] != strings.ToValidUTF8(body, "\uFFFD") || fields["digest"] != want.Digest || fields["sealed_by"] != "stdout" {
			t.Errorf("got %s", data)
		}
	}
}
