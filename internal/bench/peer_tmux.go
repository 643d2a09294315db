package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// A peerServer is a private tmux that only the baselines use.
type peerServer struct {
	r      *rig
	socket string
	argv   []string
}

// peerServer starts a server. Its first pane runs argv, and is %0.
func (r *rig) peerServer(argv ...string) *peerServer {
	s := &peerServer{r: r, socket: filepath.Join(r.dir(), "tmux")}
	s.argv = []string{r.tmux, "-u", "-f", "/dev/null", "-S", s.socket}
	r.atEnd(func() { _ = s.command(context.WithoutCancel(r.ctx), "kill-server").Run() })
	s.open(argv...)
	return s
}

func (s *peerServer) command(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, s.argv[0], append(s.argv[1:len(s.argv):len(s.argv)], args...)...)
}

// call is the method of gascity and gastown: a process for each command.
func (s *peerServer) call(args ...string) string {
	return strings.TrimRight(string(must(s.command(s.r.ctx, args...).Output())), "\n")
}

func (s *peerServer) open(argv ...string) (pane string) {
	cols, rows := strconv.Itoa(paneCols), strconv.Itoa(paneRows)
	pane = s.call(append([]string{"new-session", "-d", "-P", "-F", "#{pane_id}", "-x", cols, "-y", rows, "--"}, argv...)...)
	// tmux 3.2a ignores the size above.
	s.call("resize-window", "-t", pane, "-x", cols, "-y", rows)
	return pane
}

func (s *peerServer) capture(pane string) string { return s.call("capture-pane", "-p", "-t", pane) }

func (s *peerServer) shows(pane, text string) {
	s.r.until(func() bool { return strings.Contains(s.capture(pane), text) })
}

// A minimalClient is the least that can speak control mode: one goroutine, no
// quoting, no guards and no bounds. libtmux-go measures within noise of such a client.
type minimalClient struct {
	in  io.Writer
	out *bufio.Reader
	// output gets what the first pane prints.
	output io.Writer
}

func (s *peerServer) minimalClient() *minimalClient {
	cmd := s.command(s.r.ctx, "-C", "attach-session", "-t", "$0")
	in := must(cmd.StdinPipe())
	c := &minimalClient{in: in, out: bufio.NewReaderSize(must(cmd.StdoutPipe()), 64<<10), output: io.Discard}
	check(cmd.Start())
	s.r.atEnd(func() {
		_ = in.Close()
		_, _ = io.Copy(io.Discard, c.out)
		_ = cmd.Wait()
	})
	c.reply()
	return c
}

func (c *minimalClient) call(command string) string {
	must(io.WriteString(c.in, command+"\n"))
	return c.reply()
}

func (c *minimalClient) reply() string {
	for !bytes.HasPrefix(c.next(), []byte("%begin ")) {
	}
	var body strings.Builder
	for {
		switch line := c.next(); {
		case bytes.HasPrefix(line, []byte("%end ")):
			return strings.TrimRight(body.String(), "\n")
		case bytes.HasPrefix(line, []byte("%error ")):
			check(fmt.Errorf("tmux said: %s", body.String()))
		default:
			body.Write(line)
		}
	}
}

// next returns a line, having passed on any output in it.
func (c *minimalClient) next() []byte {
	line := must(c.out.ReadSlice('\n'))
	data, ok := bytes.CutPrefix(line[:len(line)-1], []byte("%output %0 "))
	if !ok {
		return line
	}
	plain := data[:0]
	for more := true; more; {
		var text []byte
		text, data, more = bytes.Cut(data, []byte(`\`))
		if plain = append(plain, text...); more {
			plain, data = append(plain, data[0]&7<<6|data[1]&7<<3|data[2]&7), data[3:]
		}
	}
	must(c.output.Write(plain))
	return nil
}
