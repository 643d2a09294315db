package screen_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/screen"
)

var recordingSize = screen.Size{Cols: 120, Rows: 40}

func newScreen(tb testing.TB, size screen.Size) *screen.Screen {
	tb.Helper()
	s, err := screen.New(size, screen.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func play(s *screen.Screen, output string) *screen.Snapshot {
	_, _ = s.Write([]byte(output))
	return s.Snapshot()
}

func writeInChunks(s *screen.Screen, output []byte, size int) {
	for len(output) > 0 {
		n := min(size, len(output))
		_, _ = s.Write(output[:n])
		output = output[n:]
	}
}

func readTestdata(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func recordingPaths(tb testing.TB) []string {
	tb.Helper()
	paths, err := filepath.Glob("testdata/streams/*.raw")
	if err != nil || len(paths) == 0 {
		tb.Fatalf("found no recordings: %v", err)
	}
	return paths
}

func checkRendering(t *testing.T, size screen.Size, output []byte, want []string) {
	t.Helper()
	for _, chunk := range []int{len(output), 1} {
		s := newScreen(t, size)
		writeInChunks(s, output, chunk)
		if diff := cmp.Diff(want, s.Snapshot().Lines); diff != "" {
			t.Errorf("in writes of %d bytes (-want +got):\n%s", chunk, diff)
		}
	}
}

func TestSequencesRenderAsInTmux(t *testing.T) {
	var cases []struct {
		Name, Input string
		Cols, Rows  int
		Expected    []string
	}
	if err := json.Unmarshal(readTestdata(t, "testdata/vt-cases.json"), &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			checkRendering(t, screen.Size{Cols: c.Cols, Rows: c.Rows}, []byte(c.Input), c.Expected)
		})
	}
}

func TestAgentRecordingsRenderAsInTmux(t *testing.T) {
	for _, path := range recordingPaths(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want := screen.FromText(string(readTestdata(t, strings.TrimSuffix(path, ".raw")+".txt")))
			checkRendering(t, recordingSize, readTestdata(t, path), want.Lines)
		})
	}
}
