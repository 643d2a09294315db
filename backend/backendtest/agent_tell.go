package backendtest

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"time"
)

// commandTimeout bounds a command that the agent runs.
const commandTimeout = 30 * time.Second

// A teller is the part of a session that tells its state.
type teller struct {
	muted bool
	told  string
	seq   uint64
}

// announce tells a change of state.
func (s *session) announce(state string) {
	if !s.muted && state != s.told {
		s.tell(Status{State: state})
	}
}

func (s *session) tell(status Status) {
	if s.Tells == "" || s.headless || s.over() {
		return
	}
	// Whoever hears of the state must find the screen that goes with it.
	s.draw()
	s.told = status.State
	var err error
	if s.Tells == ByOSC {
		err = s.tellByOSC(status.State)
	} else {
		err = s.tellByHerdr(status)
	}
	text := status.State
	if err != nil {
		text += ": " + err.Error()
	}
	s.log(Entry{Event: Told, Text: text})
}

func (s *session) tellByOSC(state string) error {
	details := ""
	if s.dialog != nil {
		details = fmt.Sprintf(":kind=%s:msg=%s",
			cmp.Or(s.dialog.Kind, "permission"), base64.StdEncoding.EncodeToString([]byte(s.dialog.Question)))
	}
	_, err := fmt.Fprintf(s.p, "\x1b]7501;state=%s:app=scripted%s\x1b\\", state, details)
	return err
}

func (s *session) tellByHerdr(status Status) error {
	bin, pane := s.p.Getenv("HERDR_BIN_PATH"), s.p.Getenv("HERDR_PANE_ID")
	if bin == "" || pane == "" || s.p.Getenv("HERDR_ENV") != "1" {
		return errors.New("not in a herdr pane")
	}
	seq := cmp.Or(status.Seq, s.seq+1)
	s.seq = max(s.seq, seq)
	// herdr has fewer states.
	state := cmp.Or(map[string]string{"done": "idle", "error": "idle", "clear": "unknown"}[status.State], status.State)
	args := []string{
		"pane", "report-agent", pane, "--source", "custom:scripted", "--agent", "scripted",
		"--state", state, "--seq", strconv.FormatUint(seq, 10),
	}
	if s.dialog != nil {
		args = append(args, "--message", s.dialog.Question)
	}
	return errOf(s.execute(bin, args...))
}

// execute runs a real command, in memory too, and returns its output.
func (s *session) execute(name string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(s.ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.p.Dir, s.p.Env, time.Second
	return cmd.CombinedOutput()
}
