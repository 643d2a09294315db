package screen_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hinshun/vt10x"

	"github.com/panekit/panekit/screen"
)

func logLines(format string, bytes int) []byte {
	var out []byte
	for i := 0; len(out) < bytes; i++ {
		out = fmt.Appendf(out, format, i, i*7919%1000)
	}
	return out
}

// benchmarkBesideBare plays the outputs through a Screen and through bare vt10x by turns,
// so that a busy machine slows both alike. The Screen also takes a snapshot after each write.
func benchmarkBesideBare(b *testing.B, chunk int, outputs ...[]byte) {
	var ours, theirs time.Duration
	var total float64
	for b.Loop() {
		for _, output := range outputs {
			s := newScreen(b, recordingSize)
			bare := vt10x.New(vt10x.WithSize(recordingSize.Cols, recordingSize.Rows))
			for rest := output; len(rest) > 0; rest = rest[min(chunk, len(rest)):] {
				part := rest[:min(chunk, len(rest))]
				start := time.Now()
				_, _ = s.Write(part)
				s.Snapshot()
				middle := time.Now()
				_, _ = bare.Write(part)
				ours, theirs = ours+middle.Sub(start), theirs+time.Since(middle)
			}
			total += float64(len(output)) / 1e6
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total/ours.Seconds(), "MB/s")
	b.ReportMetric(total/theirs.Seconds(), "bare-MB/s")
	b.ReportMetric(theirs.Seconds()/ours.Seconds(), "x-bare")
}

func BenchmarkFlood(b *testing.B) {
	for _, load := range []struct{ name, format string }{
		{"plain", "%08d INFO request served path=/api/items status=200 elapsed=%dms cache=hit\r\n"},
		{"coloured", "\x1b[2m%08d\x1b[0m \x1b[1;32mINFO\x1b[0m request served path=/api/items elapsed=\x1b[33m%dms\x1b[0m\r\n"},
		{"never-reset", "\x1b[2m%08d\x1b[22m \x1b[32mINFO\x1b[39m request served path=/api/items elapsed=\x1b[33m%dms\x1b[39m\r\n"},
		{"cjk", "%08d 要求を処理しました。経過時間は%dミリ秒で、結果は正常です。\r\n"},
	} {
		for _, kib := range []int{64, 4} {
			b.Run(fmt.Sprintf("%s/%dKiB", load.name, kib), func(b *testing.B) {
				benchmarkBesideBare(b, kib<<10, logLines(load.format, 1<<20))
			})
		}
	}
}

func BenchmarkAgentRecordings(b *testing.B) {
	var outputs [][]byte
	for _, path := range recordingPaths(b) {
		outputs = append(outputs, readTestdata(b, path))
	}
	benchmarkBesideBare(b, 4<<10, outputs...)
}

func BenchmarkSnapshot(b *testing.B) {
	for _, size := range []screen.Size{recordingSize, {Cols: screen.MaxCols, Rows: screen.MaxRows}} {
		full := strings.Repeat("\x1b[31mred\x1b[m plain ", size.Cols*size.Rows/10)
		for _, change := range []struct {
			name   string
			writes [2]string
		}{
			{"unchanged", [2]string{}},
			{"cursor", [2]string{"\x1b[H", "\x1b[2;2H"}},
			{"one-cell", [2]string{"\rx", "\ry"}},
			{"new-line", [2]string{"\r\none", "\r\ntwo"}},
			{"every-row", [2]string{"\x1b[H" + full, "\x1b[H " + full[:len(full)-1]}},
		} {
			b.Run(fmt.Sprintf("%v/%s", size, change.name), func(b *testing.B) {
				s := newScreen(b, size)
				play(s, full)
				writes := [2][]byte{[]byte(change.writes[0]), []byte(change.writes[1])}
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					if output := writes[i%2]; len(output) > 0 {
						_, _ = s.Write(output)
					}
					s.Snapshot()
				}
			})
		}
	}
}
