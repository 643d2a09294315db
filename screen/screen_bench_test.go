package screen_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/panekit/panekit/internal/bench/sample"
	"github.com/panekit/panekit/screen"
)

// BenchmarkFlood shows what the size of a write is worth. Each write is followed by a snapshot.
func BenchmarkFlood(b *testing.B) {
	for _, load := range []struct{ name, format string }{
		{"plain", sample.PlainLog},
		{"coloured", sample.ColouredLog},
		{"never-reset", strings.ReplaceAll(sample.ColouredLog, "[0m", "[22;39m")},
		{"cjk", sample.WideLog},
	} {
		output := []byte(sample.AsPrinted(sample.Lines(load.format, 1<<20)))
		for _, kib := range []int{64, 4} {
			b.Run(fmt.Sprintf("%s/%dKiB", load.name, kib), func(b *testing.B) {
				s := newScreen(b, recordingSize)
				b.SetBytes(int64(len(output)))
				for b.Loop() {
					for part := range slices.Chunk(output, kib<<10) {
						_, _ = s.Write(part)
						s.Snapshot()
					}
				}
			})
		}
	}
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
