package launcher_test

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/launcher"
)

// dump launches this binary as cmd.Path, and compares what it was given.
func dump(t *testing.T, cmd execspec.Command, opts launcher.Options, wantEnv []string, paneEnv ...string) {
	t.Helper()
	awaittest.Must(0, os.MkdirAll(filepath.Dir(cmd.Path), 0o700))
	awaittest.Must(0, os.Symlink(awaittest.Must(os.Executable()), cmd.Path))
	out := filepath.Join(t.TempDir(), "seen")
	cmd.Argv = slices.Insert(cmd.Argv, 1, "dump", out)
	p := start(t, cmd, opts, paneEnv...)
	awaittest.Must(p.WaitExit(bounded(t)))
	var got seen
	data, err := os.ReadFile(out)
	if err != nil {
		t.Fatalf("%v. Output: %q", err, p.text())
	}
	awaittest.Must(0, gob.NewDecoder(strings.NewReader(string(data))).Decode(&got))
	want := seen{cmd.Argv, wantEnv, awaittest.Must(filepath.EvalSymlinks(cmd.Dir))}
	slices.Sort(got.Env)
	want.Env = slices.Sorted(slices.Values(append([]string{"TERM=panes"}, want.Env...)))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if testing.CoverMode() == "" {
		p.wantEnd(0, "")
	}
}

func TestArgvDirectoryAndEnvironmentArriveExactly(t *testing.T) {
	var everyByte []byte
	for b := 1; b < 256; b++ {
		everyByte = append(everyByte, byte(b))
	}
	texts := []string{"", " ", "'", `"`, `\`, "a\n\n", "$(exit 9) `exit 9` ${V0}", "-n", "a=b", "#", "*", `\c`, "世界", string(everyByte)}
	env := []string{"-u=1", "A.B=1", "a-b=2", "IFS=x", "OPTIND=x", "PPID=1", "UID=7", "PWD=/else", "_=u", "V0=v", "BASH_FUNC_f%%=() { :; }"}
	env = append(env, "LONGEST="+strings.Repeat("'", 128<<10-len("LONGEST=")-1))
	for i := range 2000 {
		env = append(env, fmt.Sprintf("N%d=%s", i, texts[i%len(texts)]))
	}
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		dir := filepath.Join(t.TempDir(), "-a 'dir' $HOME\n")
		path := filepath.Join(dir, "program")
		cmd := execspec.Command{Path: path, Argv: append([]string{path, strings.Repeat("x", 100_000)}, texts...), Dir: dir, Env: env}
		dump(t, cmd, opts, env, "SERVERS=own", "LC_ALL=C.UTF-8", "SHELLOPTS=errexit:nounset:noclobber:allexport", "words=x", "pid=1")
	})
}

func TestProgramKeepsItsNameAndMayHoldAnEqualsSign(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		dir := t.TempDir()
		env := []string{"PATH=/nowhere:" + dir}
		dump(t, execspec.Command{Path: dir + "/agent", Argv: []string{"agent"}, Dir: dir, Env: env}, opts, env)
		dump(t, execspec.Command{Path: dir + "/a=b/c", Argv: []string{dir + "/a=b/c"}, Dir: dir}, opts, nil)
	})
}

func TestPaneVariablesComeFromThePaneUnlessTheCommandSetsThem(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		opts.PaneVars = []string{"PANE", "EMPTY", "UNSET", "SET"}
		path := t.TempDir() + "/p"
		cmd := execspec.Command{Path: path, Argv: []string{path}, Dir: "/", Env: []string{"SET=ours", "COLORTERM=ours"}}
		dump(t, cmd, opts, []string{"PANE=a 'b' $c", "EMPTY=", "SET=ours", "COLORTERM=ours"},
			"COLORTERM=panes", "PANE=a 'b' $c", "EMPTY=", "SET=panes", "OTHER=panes")
	})
}

func TestValuesAreInNoFileArgvOrLauncherOnceThePIDIsKnown(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		cmd := script(`echo "pid $$."; read -r line`)
		cmd.Env = append(cmd.Env, "KEY=swordfish")
		p := start(t, cmd, opts, "SHELLOPTS=xtrace")
		pid := awaittest.Must(p.WaitPID(bounded(t)))
		places := map[string]string{"argv": fmt.Sprint(p.Argv())}
		for _, entry := range awaittest.Must(os.ReadDir(p.dir)) {
			if perm := awaittest.Must(entry.Info()).Mode().Perm(); perm != 0o600 {
				t.Errorf("%s has mode %v", entry.Name(), perm)
			}
			if entry.Type().IsRegular() {
				places[entry.Name()] = string(awaittest.Must(os.ReadFile(filepath.Join(p.dir, entry.Name()))))
			}
		}
		p.waitFor(fmt.Sprintf("pid %d.", pid))
		if group := awaittest.Must(syscall.Getpgid(pid)); group != pid {
			t.Errorf("process %d is in group %d", pid, group)
		}
		p.press("\n")
		awaittest.Must(p.WaitExit(bounded(t)))
		environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.leader.Pid)) // Linux only.
		places["launcher"], places["screen"] = string(environ), p.text()
		for place, text := range places {
			if strings.Contains(text, "swordfish") {
				t.Errorf("the value is in %s", place)
			}
		}
	})
}

func TestStatusIsExactAndTheLauncherPrintsNothing(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		for end, exit := range map[string]backend.Exit{
			"exit 0": 0, "exit 7": 7, "exit 148": 148, "exit 255": 255, "kill -HUP $$": 129, "kill -INT $$": 130,
			"kill -KILL $$": 137, "kill -TERM $$": 143, "kill -TERM 0": 143, "kill -STOP $$; exit 3": 3,
			"kill -TSTP 0; kill -KILL $$": 137, "kill -TSTP 0; kill -INT $$": 130,
		} {
			start(t, script("printf out; printf err >&2; "+end), opts).wantEnd(exit, "outerr")
		}
	})
}

func TestProgramInheritsNoIgnoredSignalAndNoDescriptor(t *testing.T) {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		t.Skip("needs /proc")
	}
	const show = "grep -E '^Sig(Ign|Blk)' /proc/self/status; ls -1 /proc/self/fd"
	want := strings.ReplaceAll(string(awaittest.Must(exec.Command("/bin/sh", "-c", show).Output())), "\n", "\r\n")
	eachShell(t, func(t *testing.T, opts launcher.Options) { start(t, script(show), opts).wantEnd(0, want) })
}

func TestProgramSurvivesCtrlZAndCtrlCEndsOnlyIt(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		cmd := script(`stty -echo noflsh; printf 0; while read -r line; do printf %s "$line"; done`)
		p := start(t, cmd, opts)
		want := "0"
		for _, word := range []string{"1", "2", "3", "4"} {
			p.waitFor(want)
			p.press("\x1a" + word + "\n")
			want += word
		}
		p.waitFor(want)
		p.press("\x03")
		p.wantEnd(130, want)
	})
}

func TestProgramMaySuspendItselfOftenerThanAShellRecurses(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		start(t, script(`i=0; while [ $i -lt 1100 ]; do kill -TSTP 0; i=$((i+1)); done; exit 5`), opts).wantEnd(5, "")
	})
}

func TestProgramKilledWhileStoppedHasTheKillsStatus(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		for round := range 60 {
			p := start(t, script("printf up; read -r line"), opts)
			pid := awaittest.Must(p.WaitPID(bounded(t)))
			p.waitFor("up")
			awaittest.Must(0, syscall.Kill(pid, syscall.SIGSTOP))
			for begun := time.Now(); time.Since(begun) < time.Duration(round)*5*time.Microsecond; {
				runtime.Gosched() // The kill lands a little later in the launcher's reaction each round.
			}
			awaittest.Must(0, syscall.Kill(pid, syscall.SIGKILL))
			p.wantEnd(137, "up")
		}
	})
}

func TestInputAfterTheExitIsDiscarded(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		ran := filepath.Join(t.TempDir(), "ran")
		p := start(t, script("printf last"), opts)
		p.wantEnd(0, "last")
		// Far more than a terminal buffers, so the write returns only if it is read.
		p.press(strings.Repeat("\x03\x04\x1a\x1c\x13>"+ran+"\n", 5000))
		if _, err := os.Stat(ran); err == nil || p.text() != "last" {
			t.Errorf("input was run or echoed: %q", p.text())
		}
		select {
		case <-p.closed:
			t.Error("input ended the launcher")
		default:
		}
	})
}

func TestExitAnnouncedAsAPathIsRecognisedOnlyByItsLaunch(t *testing.T) {
	opts := launcher.Options{AnnounceAsPath: true}
	p := start(t, script("exit 6"), opts)
	p.wantEnd(6, "")
	_, path, _ := strings.Cut(strings.TrimSuffix(p.raw.String(), "\x1b\\"), "\x1b]7;")
	if exit, ok := awaittest.Must(launcher.Open(p.dir)).Announced(path); !ok || exit != 6 {
		t.Errorf("Announced(%q) = %v, %v", path, exit, ok)
	}
	if _, ok := awaittest.Must(launcher.Prepare(t.TempDir(), script(""), opts)).Announced(path); ok {
		t.Error("another launch took it for its own")
	}
}

func TestLingeringEndsAndLeavesNothing(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		opts.Linger = time.Millisecond
		p := start(t, script("exit 4"), opts)
		p.wantEnd(4, "")
		p.waitClosed()
	})
}

func TestHangupAfterTheExitLeavesNotEvenAZombie(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		for round := range 30 {
			p := start(t, script(""), opts)
			awaittest.Must(p.WaitExit(bounded(t)))
			time.Sleep(time.Duration(round) * 150 * time.Microsecond) // Each round meets the launcher a little later.
			awaittest.Must(0, p.leader.Signal(syscall.SIGHUP))
			awaittest.Must(p.leader.Wait())
			if err := syscall.Kill(-p.leader.Pid, 0); !errors.Is(err, syscall.ESRCH) {
				t.Fatalf("the launcher's group lives on: %v", err)
			}
		}
	})
}

func TestHangupEndsTheProgramAndRecordsNoStatus(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		p := start(t, script("printf up; exec sleep 1000"), opts)
		p.waitFor("up")
		awaittest.Must(0, p.leader.Signal(syscall.SIGHUP))
		p.waitClosed()
		if exit, ok, err := p.Exit(); ok || err != nil {
			t.Errorf("Exit = %v, %v, %v", exit, ok, err)
		}
	})
}

func TestVanishedProgramOrDirectoryIsAnExitWithAMessage(t *testing.T) {
	eachShell(t, func(t *testing.T, opts launcher.Options) {
		for exit, cmd := range map[backend.Exit]execspec.Command{
			127: {Path: "/vanished", Argv: []string{"/vanished"}, Dir: "/"},
			126: {Path: "/bin/sh", Argv: []string{"/bin/sh"}, Dir: "/vanished"},
		} {
			p := start(t, cmd, opts)
			p.waitFor("/vanished")
			if got := awaittest.Must(p.WaitExit(bounded(t))); got != exit {
				t.Errorf("got %v, want %v", got, exit)
			}
		}
	})
}

func TestEveryWaiterOnAReopenedLaunchLearnsOfTheExit(t *testing.T) {
	p := start(t, script("read -r line; exit 9"), launcher.Options{})
	ctx := bounded(t)
	var waiters errgroup.Group
	for range 20 {
		l := awaittest.Must(launcher.Open(p.dir))
		waiters.Go(func() error {
			if exit, err := l.WaitExit(ctx); exit != 9 {
				return fmt.Errorf("got %v: %w", exit, err)
			}
			return nil
		})
	}
	awaittest.Must(p.WaitPID(ctx))
	p.press("\n")
	if err := waiters.Wait(); err != nil {
		t.Error(err)
	}
}

func TestRemoveLeavesNothingAndFailsWaiters(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "launch")
	l := awaittest.Must(launcher.Prepare(dir, script(""), launcher.Options{}))
	ctx := bounded(t)
	var waiter errgroup.Group
	waiter.Go(func() error { _, err := l.WaitPID(ctx); return err })
	awaittest.Must(0, l.Remove())
	_, opened := launcher.Open(dir)
	for _, err := range []error{waiter.Wait(), opened} {
		if !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v, want ErrNotExist", err)
		}
	}
	awaittest.Must(0, l.Remove())
	if _, err := os.Stat(dir); err == nil {
		t.Error("the directory is still there")
	}
}

func TestPrepareRefusesBadInput(t *testing.T) {
	for _, opts := range []launcher.Options{{PaneVars: []string{"A;b"}}, {PaneVars: []string{"HERDR_*"}}, {Linger: -1}} {
		if _, err := launcher.Prepare(t.TempDir(), script(""), opts); !errors.Is(err, backend.ErrInvalid) {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
}

func BenchmarkLaunchToAnnouncedExit(b *testing.B) {
	for b.Loop() {
		p := start(b, script(""), launcher.Options{})
		<-p.announced
		_ = p.leader.Signal(syscall.SIGHUP)
	}
}
