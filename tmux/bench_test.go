package tmux_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux"
	"github.com/panekit/panekit/tmux/tail"
)

func benchEach(b *testing.B, bench func(*testing.B, tmuxtest.Tmux)) {
	for _, tm := range tmuxtest.Real(b) {
		b.Run(tm.Version, func(b *testing.B) { bench(b, tm) })
	}
}

// A minimal is the least that a control client can be: it writes a line and reads to its end.
type minimal struct {
	in  io.Writer
	out *bufio.Reader
}

// newMinimal attaches to a new server whose pane %0 runs argv.
func newMinimal(b *testing.B, tm tmuxtest.Tmux, argv []string) (minimal, tmuxtest.Server) {
	server := tm.Server(b)
	server.Pane(b, argv...)
	server.Run(b, "resize-window", "-x", "120", "-y", "40")
	cmd := exec.Command(tm.Binary, "-u", "-S", server.Socket, "-C", "attach-session")
	m := minimal{must(cmd.StdinPipe())(b), bufio.NewReaderSize(must(cmd.StdoutPipe())(b), 64<<10)}
	check(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	m.until(b, "%session-changed")
	return m, server
}

func (m minimal) until(b *testing.B, prefix string) {
	for !bytes.HasPrefix(must(m.out.ReadSlice('\n'))(b), []byte(prefix)) {
	}
}

func (m minimal) do(b *testing.B, line string) {
	must(io.WriteString(m.in, line+"\n"))(b)
	m.until(b, "%end")
}

// drain keeps reading on a goroutine, as a client must if it is not to block its panes.
func (m minimal) drain() <-chan struct{} {
	answers := make(chan struct{}, 1)
	go func() {
		for lines := bufio.NewScanner(m.out); lines.Scan(); {
			if bytes.HasPrefix(lines.Bytes(), []byte("%end")) {
				answers <- struct{}{}
			}
		}
	}()
	return answers
}

// A rival is one way to do the job. before is not timed.
type rival struct {
	name        string
	before, run func()
}

// race runs the rivals in turn, so that all meet the same load, and reports each one's median.
func race(b *testing.B, rivals ...rival) {
	times := make([][]time.Duration, len(rivals))
	for b.Loop() {
		for i, r := range rivals {
			if r.before != nil {
				r.before()
			}
			start := time.Now()
			r.run()
			times[i] = append(times[i], time.Since(start))
		}
	}
	for i, r := range rivals {
		slices.Sort(times[i])
		b.ReportMetric(float64(times[i][len(times[i])/2])/1e3, r.name+"-µs")
	}
	b.ReportMetric(0, "ns/op")
}

func rest() { time.Sleep(time.Millisecond) }

func BenchmarkKeys(b *testing.B) {
	benchEach(b, func(b *testing.B, tm tmuxtest.Tmux) {
		ours, _ := private(b, tm, tmux.Options{Patience: tmux.DefaultPatience})
		pane, input := recording(b, ours, "job")
		theirs := newRecorder(b)
		floor, server := newMinimal(b, tm, theirs.argv())
		awaitText(b, server, "%0", "ready")
		draining, _ := newMinimal(b, tm, newRecorder(b).argv())
		ctx, answers := bound(b), draining.drain()
		race(b,
			rival{"panekit", rest, func() { check(b, pane.Keys(ctx, "x")) }},
			rival{"draining", rest, func() {
				must(io.WriteString(draining.in, "send-keys -t %0 x\n"))(b)
				<-answers
			}},
			rival{"minimal", rest, func() { floor.do(b, "send-keys -t %0 x") }},
			rival{"process", rest, func() { server.Run(b, "send-keys", "-t", "%0", "x") }},
		)
		got := input.received(b, pane)
		awaittest.Eventually(b, "each has typed as much", func() bool { return theirs.text() == got+got })
	})
}

func BenchmarkScreenRead(b *testing.B) {
	benchEach(b, func(b *testing.B, tm tmuxtest.Tmux) {
		argv := sh(`stty raw -echo; i=0; while [ $i -lt 39 ]; do printf '\033[3%dm%0100d\033[m\r\n' $((i%8)) $((i+=1)); done; printf ready; exec cat`)
		ours, _ := private(b, tm, tmux.Options{Patience: tmux.DefaultPatience})
		pane := open(b, ours, "job", argv)
		floor, server := newMinimal(b, tm, argv)
		awaitText(b, server, "%0", "ready")
		equal(b, "the screen", shows(b, pane, "ready").Text(), server.Run(b, "capture-pane", "-p", "-t", "%0"))
		ctx, turn := bound(b), 0
		change := func() {
			_, cursor, err := pane.Position(ctx)
			check(b, err)
			turn++
			check(b, pane.Write(ctx, fmt.Appendf(nil, "\r%d", turn)))
			must(pane.Output(ctx, cursor))(b)
			rest()
		}
		read := func() { must(pane.Snapshot(ctx))(b) }
		race(b,
			rival{"changed", change, read},
			rival{"unchanged", nil, read},
			rival{"minimal", rest, func() { floor.do(b, "capture-pane -p -t %0") }},
			rival{"process", rest, func() { server.Run(b, "capture-pane", "-p", "-t", "%0") }},
		)
	})
}

// BenchmarkFlood times 8 MiB from one pane, to a reader that has the last byte.
func BenchmarkFlood(b *testing.B) {
	file := filepath.Join(b.TempDir(), "flood")
	check(b, os.WriteFile(file, bytes.Repeat([]byte(strings.Repeat("flood ", 13)+".\n"), 8<<20/80), 0o600))
	argv := sh(`stty -echo; echo ready; while read -r _; do cat "$1"; printf '!'; done`, file)
	benchEach(b, func(b *testing.B, tm tmuxtest.Tmux) {
		ours, _ := private(b, tm, tmux.Options{Patience: tmux.DefaultPatience})
		pane := open(b, ours, "job", argv)
		shows(b, pane, "ready")
		floor, server := newMinimal(b, tm, argv)
		awaitText(b, server, "%0", "ready")
		ctx := bound(b)
		var chunk tail.Chunk
		race(b,
			rival{name: "panekit", run: func() {
				check(b, pane.Keys(ctx, backend.Enter))
				for chunk.Raw = nil; !bytes.HasSuffix(chunk.Raw, []byte("!")); {
					chunk = must(pane.Output(ctx, chunk.Next))(b)
				}
			}},
			rival{name: "minimal", run: func() {
				floor.do(b, "send-keys -t %0 Enter")
				for !bytes.HasSuffix(must(floor.out.ReadSlice('\n'))(b), []byte("!\n")) {
				}
			}},
		)
	})
}

// BenchmarkWholeRun is New to Close around a program that exits at once, on a fresh private server.
func BenchmarkWholeRun(b *testing.B) {
	benchEach(b, func(b *testing.B, tm tmuxtest.Tmux) {
		race(b, rival{name: "panekit", run: func() {
			ours := newBackend(b, tm, tmux.Options{Patience: tmux.DefaultPatience})
			pane := open(b, ours, "job", []string{"echo", "hello"})
			must(pane.Wait(bound(b)))(b)
			shows(b, pane, "hello")
			check(b, pane.Destroy(bound(b)))
			check(b, ours.Close())
		}})
	})
}

// cpuTime adds up the threads of a process.
func cpuTime(b *testing.B, pid int) (total time.Duration, threads int) {
	files := must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)))(b)
	if len(files) == 0 {
		b.Skip("this system has no /proc/PID/schedstat")
	}
	for _, file := range files {
		total += time.Duration(must(strconv.Atoi(strings.Fields(string(must(os.ReadFile(file))(b)))[0]))(b))
	}
	return total, len(files)
}

// BenchmarkIdle reports what idle panes cost, server included, each with a reader waiting on it.
func BenchmarkIdle(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	benchEach(b, func(b *testing.B, tm tmuxtest.Tmux) {
		for _, n := range []int{200, 500} {
			b.Run(strconv.Itoa(n), func(b *testing.B) {
				ours, server := private(b, tm, tmux.Options{Patience: tmux.DefaultPatience})
				before, start := heap(), time.Now()
				for i := range n {
					pane := open(b, ours, strconv.Itoa(i), sh("echo ready; exec cat"))
					snap := until(b, pane, "two rows", func(s *screen.Snapshot) bool { return s.Cursor.Row == 1 })
					go func() { _, _ = pane.Changed(b.Context(), snap.Seq) }()
				}
				opening, grown, pid := time.Since(start), heap()-before, server.PID(b)
				used := func() (time.Duration, int) {
					theirs, _ := cpuTime(b, pid)
					own, threads := cpuTime(b, os.Getpid())
					return theirs + own, threads
				}
				time.Sleep(time.Second)
				from, threads := used()
				for b.Loop() {
					time.Sleep(6 * time.Second)
				}
				to, _ := used()
				b.ReportMetric(100*float64(to-from)/float64(b.Elapsed()), "%core")
				b.ReportMetric(grown/float64(n)/1024, "KiB/pane")
				b.ReportMetric(float64(threads), "threads")
				b.ReportMetric(opening.Seconds()*1e3/float64(n), "ms/open")
				b.ReportMetric(0, "ns/op")
			})
		}
	})
}
