package main

import (
	"io"
	"os"
	"testing"
	"time"
)

// A caller such as flock or make waits on descriptors that it leaves open in us.
func TestNoAgentOrServerHoldsTheCallersDescriptors(t *testing.T) {
	for _, host := range []string{"subprocess", "faketmux", "tmux", "herdr"} {
		t.Run(host, func(t *testing.T) {
			s := newSite(t, t.TempDir(), host)
			if s.herdr != nil {
				s.herdr.Stop()
			}
			r, w, err := os.Pipe()
			must(t, err)
			defer r.Close()
			keep := map[bool]string{true: "--keep=false", false: "--keep"}[host == "subprocess"]
			cmd := s.command("run", "--id", "job", "--backend", s.backend, keep, "--agent", "scripted.toml", "Go",
				"--", "sh", "-c", "(echo the agent has it >&7) 2>/dev/null; exec scripted quick")
			cmd.ExtraFiles = []*os.File{7 - 3: w}
			out, err := cmd.CombinedOutput()
			must(t, w.Close())
			if err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			must(t, r.SetReadDeadline(time.Now().Add(time.Minute)))
			if got, err := io.ReadAll(r); len(got) > 0 || err != nil {
				t.Errorf("read %q, %v; want the end at once", got, err)
			}
			s.run(t, "stop", "job")
		})
	}
}
