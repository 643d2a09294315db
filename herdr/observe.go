package herdr

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/panekit/panekit/screen"
)

// A frame is a line of herdr's observe stream. The first draws the whole screen,
// and each later one the cells that differ from the one before.
type frame struct {
	Type   string `json:"type"`
	Seq    uint64 `json:"seq"`
	Full   bool   `json:"full"`
	Bytes  []byte `json:"bytes"`
	Reason string `json:"reason"`
}

// An observer is a herdr process that prints a pane's frames. They travel on a
// binary socket whose protocol changes with each release, so only herdr can read them.
type observer struct {
	size    screen.Size
	started time.Time
	frames  chan []byte // closed when the stream ends

	cmd   *exec.Cmd
	pipe  *os.File
	cause error // set before frames is closed
}

func observe(binary string, at location, size screen.Size) (*observer, error) {
	pipe, out, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd := exec.Command(binary, "terminal", "session", "observe", at.pane.Terminal,
		"--cols", strconv.Itoa(size.Cols), "--rows", strconv.Itoa(size.Rows))
	cmd.Env = append(os.Environ(), socketVar+"="+at.socket)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = "/", out, out, observerAttributes()
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	o := &observer{size: size, started: time.Now(), frames: make(chan []byte, 8), cmd: cmd, pipe: pipe}
	go func() {
		defer close(o.frames)
		o.cause = readFrames(pipe, func(paint []byte) { o.frames <- paint })
	}()
	return o, nil
}

// close ends the process and its reader.
func (o *observer) close() {
	_ = o.cmd.Process.Kill()
	_ = o.pipe.Close()
	for range o.frames {
	}
	_ = o.cmd.Wait() // It was killed.
}

// readFrames gives frames for as long as each can be drawn on top of those before it.
func readFrames(r io.Reader, give func(paint []byte)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxReply)
	var last *frame
	for lines.Scan() {
		var f frame
		if err := json.Unmarshal(lines.Bytes(), &f); err != nil {
			return fmt.Errorf("herdr's observer said %.200q", lines.Bytes())
		}
		switch {
		case f.Type == "terminal.closed":
			return fmt.Errorf("herdr closed the stream: %.200q", f.Reason)
		case f.Type != "terminal.frame":
		case !f.Full && (last == nil || f.Seq != last.Seq+1):
			return fmt.Errorf("the frame before number %d is missing", f.Seq)
		default:
			last = &frame{Seq: f.Seq}
			give(f.Bytes)
		}
	}
	return cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}
