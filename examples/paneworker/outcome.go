package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/worker"
)

// An exitCode ends the program with a status, for an outcome that has been reported already.
type exitCode int

const (
	exitError     exitCode = 1
	exitUsage     exitCode = 2
	exitCancelled exitCode = 130
	// exitNoReader is what a shell would report had SIGPIPE killed us.
	exitNoReader exitCode = 141
)

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

func exitCodeOf(res worker.Result) exitCode {
	switch res.Outcome {
	case worker.Sealed:
		return 0
	case worker.NoReport:
		return 3
	case worker.Blocked:
		return 4
	case worker.AgentFailed:
		return 5
	case worker.Limited:
		return 6
	case worker.TimedOut:
		return 124
	case worker.Cancelled, worker.Detached:
		return exitCancelled
	}
	switch res.Error.Code {
	case worker.CodeInvalid, worker.CodeUnsupported, worker.CodeConflict, worker.CodeNoRun:
		return exitUsage
	}
	return exitError
}

// A usageError matches [backend.ErrInvalid] without adding its words.
type usageError struct{ error }

func (e usageError) Unwrap() []error { return []error{e.error, backend.ErrInvalid} }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// failure returns the result for an error that no run has reported. id may be empty.
func failure(id string, err error) worker.Result {
	res := worker.Failure(err)
	res.ID = id
	return res
}

func resultEvent(res worker.Result) worker.Event {
	return worker.Event{Type: worker.EventResult, Time: time.Now(), ID: res.ID, Result: res}
}

// conclude prints a result: the report or the JSON on stdout, and what went wrong on stderr.
func (c *cli) conclude(res worker.Result) exitCode {
	var err error
	switch {
	case c.json:
		err = printJSON(resultEvent(res))
	case res.Report != nil && isTerminal(os.Stdout):
		_, err = fmt.Println(strings.TrimSuffix(inert(string(res.Report.Body)), "\n"))
	case res.Report != nil:
		_, err = os.Stdout.Write(res.Report.Body)
	}
	fmt.Fprint(os.Stderr, lastScreen(res))
	for _, note := range storedFiles(res) {
		fmt.Fprintln(os.Stderr, note)
	}
	code := exitCodeOf(res)
	if err != nil && res.Report != nil {
		complain(fmt.Sprintf("the report is sealed at %s, but printing it failed: %v", res.Report.Path, errors.Unwrap(err)))
		code = cmp.Or(code, exitError)
	}
	if res.Error != nil {
		complain(reason(res))
	}
	return code
}

func complain(message string) { fmt.Fprintln(os.Stderr, "paneworker:", inert(message)) }

// lastScreen shows the end of a failed run's screen.
func lastScreen(res worker.Result) string {
	rows := strings.FieldsFunc(res.Screen, func(r rune) bool { return r == '\n' })
	if len(rows) == 0 {
		return ""
	}
	const shown = 15
	return fmt.Sprintf("The agent's last screen ended:\n%s\n", indent(strings.Join(rows[max(0, len(rows)-shown):], "\n")))
}

// storedFiles says where the reports and files of failed attempts are, a sentence for each.
func storedFiles(res worker.Result) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, inert(fmt.Sprintf(format, args...))) }
	for _, earlier := range res.Earlier {
		if earlier.Path != "" {
			note("Attempt %d ended as %s. Its report is kept in %s", earlier.Number, earlier.Outcome, earlier.Path)
		}
		if earlier.File != "" {
			note("Attempt %d ended as %s. What it wrote is kept in %s", earlier.Number, earlier.Outcome, earlier.File)
		}
	}
	if res.Error != nil && res.Report != nil {
		note("The agent wrote a report, but the run did not succeed, so its work may be unfinished. The report is kept in %s", res.Report.Path)
	}
	if res.File != "" {
		note("What it wrote is kept in %s", res.File)
	}
	return notes
}

// reason gives a failure's message, after its outcome unless its first words say that already.
func reason(res worker.Result) string {
	opening, _, _ := strings.Cut(res.Error.Message, ":")
	if res.Outcome == worker.Errored || strings.Contains(opening, strings.ReplaceAll(string(res.Outcome), "-", " ")) {
		return res.Error.Message
	}
	return string(res.Outcome) + ": " + res.Error.Message
}
