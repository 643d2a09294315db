package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/internal/statefile"
)

const (
	// maxCall bounds what is read of a hook's input.
	maxCall = 4 << 20
	// maxAnswer is the most that every system writes to a pipe in one piece.
	maxAnswer = 512
	// recheck is how soon a server notices that its bell has been removed.
	recheck = 2 * time.Second
)

// A Handler decides for a [Server]. Its functions are called one at a time.
type Handler struct {
	// Judge returns nil if the command may run, and otherwise the reason for the model.
	Judge func(command string) error
	// Unanswered is told of each command that a hook refused for want of an answer.
	Unanswered func(command string)
}

// A Server answers the hooks of one directory.
type Server struct {
	dir     string
	handler Handler
	// bell is nil while there is none to listen to. The loop owns it.
	bell *statefile.Notifier
	stop context.CancelFunc
	loop sync.WaitGroup
}

// Serve answers the hooks that are waiting in dir, and then each new one until Close.
func Serve(dir string, handler Handler) *Server {
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{dir: dir, handler: handler, stop: stop}
	s.loop.Go(func() {
		defer s.closeBell()
		for {
			s.listen()
			s.answerAll()
			if ctx.Err() != nil {
				return
			}
			s.wait(ctx)
		}
	})
	return s
}

// Close stops the server. A later hook waits for the next one.
func (s *Server) Close() {
	s.stop()
	s.loop.Wait()
}

// listen opens the bell, and does so again if the directory has been removed and put back.
func (s *Server) listen() {
	path := filepath.Join(s.dir, bellFile)
	if (s.bell == nil || !statefile.HasListener(path)) && Installed(s.dir) {
		s.closeBell()
		s.bell, _ = statefile.Listen(path) // with no bell, a hook is answered at the next recheck
	}
}

func (s *Server) closeBell() {
	if s.bell != nil {
		_ = s.bell.Close()
		s.bell = nil
	}
}

// wait returns when the bell rings, when a recheck is due or when ctx ends.
func (s *Server) wait(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, recheck)
	defer cancel()
	if s.bell == nil || s.bell.Wait(ctx) != nil {
		<-ctx.Done()
	}
}

func (s *Server) answerAll() {
	entries, _ := os.ReadDir(s.dir) // without the directory, hooks refuse by themselves
	for _, entry := range entries {
		path := filepath.Join(s.dir, entry.Name())
		switch filepath.Ext(path) {
		case ".answer":
			s.answer(path)
		case ".unanswered":
			command, _ := readCall(path) // the refusal is worth telling even without it
			if os.Remove(path) == nil {
				s.handler.Unanswered(command)
			}
		}
	}
}

// answer opens the pipe before it reads the call, so that the answer cannot
// reach a later hook that has the same process id.
func (s *Server) answer(path string) {
	pipe, err := os.OpenFile(path, os.O_WRONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return // The hook has gone, or it will ring once it is listening.
	}
	defer pipe.Close()
	command, err := readCall(strings.TrimSuffix(path, ".answer") + ".call")
	if err == nil {
		err = s.handler.Judge(command)
	}
	line := "pass"
	if err != nil {
		line = "refuse " + strings.Join(strings.Fields(err.Error()), " ")
		line = strings.ToValidUTF8(line[:min(len(line), maxAnswer-1)], "")
	}
	_, _ = pipe.WriteString(line + "\n") // this fails only if the hook has gone
}

// readCall returns the command in a call. The first line is the path of keys to it, if the rest is JSON.
func readCall(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxCall+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxCall {
		return "", fmt.Errorf("the call is larger than %d bytes", maxCall)
	}
	keys, input, _ := strings.Cut(string(data), "\n")
	if keys == "" {
		return input, nil
	}
	var value any
	if err := json.Unmarshal([]byte(input), &value); err != nil {
		return "", fmt.Errorf("the call is not JSON: %w", err)
	}
	for key := range strings.SplitSeq(keys, ".") {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	command, ok := value.(string)
	if !ok {
		return "", errors.New("the call holds no shell command")
	}
	return command, nil
}
