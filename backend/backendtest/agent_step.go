package backendtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
)

func (s *session) do(step Step) {
	if s.check(step.check()); s.over() {
		return
	}
	switch {
	case step.Say != "":
		s.remember(answerMark, s.expand(step.Say))
	case step.Work > 0:
		s.pause(func(ctx context.Context) error { return sleep(ctx, step.Work) }, s.stopWaiting)
	case step.Await != "":
		s.pause(s.gate(step.Await), s.stopWaiting)
	case step.Ask != nil:
		s.ask(*step.Ask)
	case step.Report != "":
		s.check(s.report(step.Report, step.Body))
	case step.Fail != "":
		s.finish(turnFailed, "API Error: "+step.Fail)
	case step.Limit != "":
		s.finish(turnFailed, "Usage limit reached · resets "+step.Limit)
	case step.LoggedOut:
		s.finish(turnFailed, "Login expired · Please run /login")
	case step.Exit != nil:
		s.quit(backend.Exit(*step.Exit))
	case step.Restart != nil:
		s.restart = step.Restart
	case step.Wake != nil:
		s.wake(step.Wake)
	case step.Draft != "":
		s.insert(step.Draft, step.Draft)
	case step.Flood > 0:
		s.flood(step.Flood)
	case step.IgnoreSignals:
		s.stubborn = true
		s.p.host.ignoreSignals()
	case step.Spawn:
		s.check(s.spawn())
	case step.Tell != nil:
		s.tell(*step.Tell)
	case step.Mute:
		s.muted = true
	}
}

// check refuses a step that would be played only in part.
func (step Step) check() error {
	set := 0
	for field, value := range reflect.ValueOf(step).Fields() {
		if !value.IsZero() && (field.Name != "Body" || step.Report == "") {
			set++
		}
	}
	if set > 1 || step.Body != "" && step.Report == "" {
		return fmt.Errorf("a step must set one field, or Report and Body; split up %+v", step)
	}
	return nil
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

func (s *session) expand(text string) string {
	return variable.ReplaceAllStringFunc(text, func(match string) string { return s.p.Getenv(match[2 : len(match)-1]) })
}

func (s *session) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.p.Dir, path)
}

// gate returns a wait for a file. No path means the directory, which exists.
func (s *session) gate(path string) func(context.Context) error {
	path = s.abs(path)
	return func(ctx context.Context) error { return awaitFile(ctx, path) }
}

func (s *session) wake(wake *Wake) {
	gate := s.gate(wake.Await)
	s.background(s.ctx,
		func(ctx context.Context) error { return errors.Join(sleep(ctx, wake.After), gate(ctx)) },
		func() { s.queue = append(s.queue, job{wake: wake}) })
}

func (s *session) report(form ReportForm, body string) error {
	body = cmp.Or(s.expand(body), fmt.Sprintf("Report on turn %d.", s.turn))
	body = strings.TrimSuffix(body, "\n") + "\n"
	half, end := len(body)/2, s.p.Getenv("PANEKIT_REPORT_END")+"\n"
	if s.headless {
		end = ""
	}
	text, known := map[ReportForm]string{
		Whole: body + end, Symlink: body + end, NoEndLine: body, FirstHalf: body[:half], SecondHalf: body[half:] + end, Empty: "",
	}[form]
	path, began := s.p.Getenv("PANEKIT_REPORT"), time.Now()
	var err error
	switch {
	case !known:
		return fmt.Errorf("no form of report is named %q", form)
	case s.headless:
		_, err = io.WriteString(s.p, text)
	case path == "":
		return nil
	default:
		err = writeReport(s.abs(path), form, []byte(text))
	}
	if err == nil {
		s.log(Entry{Event: Reported, Text: string(form), Time: began})
	}
	return err
}

func writeReport(path string, form ReportForm, text []byte) error {
	// As an agent's tool does, it makes the folder again if a seal has removed it.
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if form == SecondHalf {
		return appendFile(path, text)
	}
	if info, err := os.Lstat(path); err == nil && (form == Symlink || info.Mode().Type() == fs.ModeSymlink) {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	if form == Symlink {
		return errors.Join(os.WriteFile(path+".target", text, 0o644), os.Symlink(path+".target", path))
	}
	return os.WriteFile(path, text, 0o644)
}

func (s *session) flood(size int) {
	block := numberedLines(100)
	for ; size > 0 && s.ctx.Err() == nil; size -= len(block) {
		if _, err := io.WriteString(s.p, block); err != nil {
			break
		}
	}
	s.shown = nil
}

// spawn returns once the child ignores signals, so that a test cannot end it too easily.
func (s *session) spawn() error {
	dir, err := os.MkdirTemp("", "backendtest")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	up := filepath.Join(dir, "up")
	pid, err := s.p.host.spawn(puppet{{Stubborn: true}, {Mark: up}}.argv())
	if err == nil {
		err = awaitFile(s.ctx, up)
	}
	if err == nil {
		s.log(Entry{Event: Spawned, PID: pid})
	}
	return err
}
