package launcher_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/statefile"
)

func FuzzScannerRemovesOnlyTheAnnouncementAtAnyChunkSize(f *testing.F) {
	const head = "\x1b]7777;panekit-exit;TOKEN;"
	whole := regexp.MustCompile(head + `\d{3}\x1b\\`)
	dir := f.TempDir()
	awaittest.Must(0, statefile.WriteJSON(dir+"/launcher.json", 1, map[string]string{"token": "TOKEN"}, statefile.Atomic))
	l := awaittest.Must(launcher.Open(dir))
	for _, near := range []string{"", "text", "\x1b", "\x1b\x1b]", head, head + "1", head + "1x1\x1b\\", head + "123\x1b", "\x1b]7777;panekit-exit;OTHER;000\x1b\\"} {
		for _, size := range []uint8{0, 1, 6, 40, 255} {
			f.Add(near, near, size)
		}
	}
	f.Fuzz(func(t *testing.T, before, after string, size uint8) {
		if whole.MatchString(before) || whole.MatchString(after) {
			t.Skip("holds a second announcement")
		}
		scanner := l.Scanner()
		var got []byte
		var exits []backend.Exit
		for chunk := range slices.Chunk([]byte(before+head+"137\x1b\\"+after), int(size)+1) {
			out, exit, exited := scanner.Scan(chunk)
			if got = append(got, out...); exited {
				exits = append(exits, exit)
				if !strings.HasPrefix(string(got), before) {
					t.Errorf("the exit came after only %q", got)
				}
			}
		}
		if got = append(got, scanner.Flush()...); string(got) != before+after || !slices.Equal(exits, []backend.Exit{137}) {
			t.Errorf("got %q and %v, want %q and one 137", got, exits, before+after)
		}
	})
}
