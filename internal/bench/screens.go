package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/bench/sample"
	"github.com/panekit/panekit/screen"
)

// A recording is a real agent's output, and the screen that tmux made of it.
type recording struct {
	name, want string
	output     []byte
}

func (r *rig) recordings() (all []recording) {
	dir := strings.TrimSpace(r.command("go", "list", "-f", "{{.Dir}}", module+"/screen"))
	for _, path := range must(filepath.Glob(filepath.Join(dir, "testdata/streams/*.raw"))) {
		stem := strings.TrimSuffix(path, ".raw")
		want := screen.FromText(string(must(os.ReadFile(stem + ".txt")))).Text()
		all = append(all, recording{filepath.Base(stem), want, must(os.ReadFile(path))})
	}
	if len(all) == 0 {
		failf("%s holds no recordings", dir)
	}
	return all
}

// ptyRead is about what one read of a pty gives.
const ptyRead = 4 << 10

// play takes a snapshot after each write, and returns the last.
func play(size screen.Size, output []byte) (snap *screen.Snapshot) {
	s := must(screen.New(size, screen.Options{}))
	for part := range slices.Chunk(output, ptyRead) {
		must(s.Write(part))
		snap = s.Snapshot()
	}
	return snap
}

// recordings holds only our screens to be right, and counts how many of bare vt10x's are.
func recordings(r *rig) {
	all, size, right := r.recordings(), 0, 0
	for _, rec := range all {
		size += len(rec.output)
	}
	ours := &way{name: "panekit", rounds: 31, do: func(float64) (took time.Duration) {
		for _, rec := range all {
			var snap *screen.Snapshot
			took += timed(func() { snap = play(screen.Size{Cols: paneCols, Rows: paneRows}, rec.output) })
			same(rec.name, snap.Text(), rec.want)
		}
		return took
	}}
	bare := &way{name: "bare vt10x", rounds: 31, do: func(float64) (took time.Duration) {
		right = 0
		for _, rec := range all {
			began, term := time.Now(), bareVT()
			for rest := rec.output; len(rest) > 0; {
				// It leaves a cut character for the next write.
				rest = rest[max(1, must(term.Write(rest[:min(ptyRead, len(rest))]))):]
			}
			if took += time.Since(began); bareText(term) == rec.want {
				right++
			}
		}
		return took
	}}
	r.interleave(ours, bare)
	bare.name += fmt.Sprintf(" (%d right)", right)
	r.report(result{
		what: fmt.Sprintf("%d agent recordings through `screen`, styles kept, all right", len(all)), ours: ours, baselines: []*way{bare}, bytes: size,
		target: "0.9x", met: ours.lead(bare) >= 0.9,
	})
}

// enlarge fills snap out to size with text. That goes into the last answer, which
// rules read most, or above a dialog.
func enlarge(snap *screen.Snapshot, rules *screen.ScreenRules, size screen.Size) *screen.Snapshot {
	at, used := 0, strings.Count(snap.Text(), "\n")+1
	if input := rules.Classify(snap).Input; input != nil {
		at = strings.Count(strings.TrimRight(strings.Join(input.History, "\n"), "\n"), "\n") + 1
	}
	added, large := size.Rows-used, *snap
	large.Size = size
	large.Lines = slices.Concat(snap.Lines[:at], slices.Repeat([]string{"  " + sample.Words(size.Cols-2)}, added), snap.Lines[at:used])
	large.Styles = slices.Concat(snap.Styles[:at], make([][]screen.Span, added), snap.Styles[at:used])
	large.Cursor.Row += added
	return &large
}

func classifying(name string, rules *screen.ScreenRules, snap *screen.Snapshot, want string) *way {
	return &way{name: name, rounds: 101, do: func(float64) time.Duration {
		return timed(func() { same("the rule", rules.Classify(snap).Rule, want) })
	}}
}

// rules wants the same verdict on each recording's last screen when that is enlarged.
func rules(r *rig) {
	size := screen.Size{Cols: 200, Rows: 60}
	ways := []*way{classifying("claude-long-answer", agent.Claude().Rules, play(size, []byte(sample.AsPrinted(fullScreen(size)))), "ready")}
	for _, rec := range r.recordings() {
		name, _, _ := strings.Cut(rec.name, "-")
		rules, small := must(agent.Builtin(name)).Rules, play(screen.Size{Cols: paneCols, Rows: paneRows}, rec.output)
		ways = append(ways, classifying(rec.name, rules, enlarge(small, rules, size), rules.Classify(small).Rule))
	}
	r.interleave(ways...)
	slices.SortFunc(ways, func(a, b *way) int { return cmp.Compare(a.median(), b.median()) })
	slowest := ways[len(ways)-1]
	r.report(result{
		what:   fmt.Sprintf("Rules on a full 200x60 snapshot, %d screens", len(ways)),
		figure: fmt.Sprintf("%s, slowest (%s) %s", span(ways[len(ways)/2].median()), slowest.name, span(slowest.median())),
		target: "500 µs", met: slowest.median() <= 500*time.Microsecond,
	})
}
