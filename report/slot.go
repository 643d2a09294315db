package report

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Slot is the place for one attempt's report. It holds nothing open, and is
// safe for concurrent use. Whichever way it is sealed, the same bytes again succeed
// with the first seal, and other bytes fail with [ErrSealed].
type Slot struct {
	store    store
	folder   folder
	record   slotRecord
	end      endLine
	maxBytes int64
	watcher  *watcher
}

// Path is the absolute path that the agent writes.
func (s *Slot) Path() string { return s.folder.report() }

// EndLine is the line, without its newline, by which the agent ends the file.
func (s *Slot) EndLine() string { return s.end.token }

// Env gives the agent the path and the end line, as PANEKIT_REPORT and PANEKIT_REPORT_END.
func (s *Slot) Env() map[string]string {
	return map[string]string{"PANEKIT_REPORT": s.Path(), "PANEKIT_REPORT_END": s.end.token}
}

// Instruction asks for the report, in one line to follow the task. It is worded as
// the user's own request, since agents refuse what poses as a system order. It ends
// in plain words, so it opens no completion popup and an echo of it ends no report.
func (s *Slot) Instruction() string { return "When you have finished, " + s.request() }

// Reminder asks again, in one line, an agent that ended its turn with a report that
// is missing, unfinished or out of date.
func (s *Slot) Reminder() string {
	return "I do not see your finished answer yet, or it is older than my last message. Please " + s.request()
}

// UpdateRequest asks for the report to be brought up to date, in one line to follow
// a message sent during a run. It asks for the file to be written even if nothing
// changes, so that [FileState.Version] shows that the agent has done so.
func (s *Slot) UpdateRequest() string {
	return "When you have dealt with this, bring your answer up to date, and write it again even if nothing in it changes: " + s.request()
}

func (s *Slot) request() string {
	path := s.Path()
	if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		// Such a path cannot be typed. The agent works in the directory.
		path = filepath.Join(sharedName, s.folder.attempt, reportFile)
	}
	return `write your complete final answer in Markdown to the file "` + path +
		`" and end that file with a line that holds only ` + s.end.token + " and nothing else." +
		" Write that file last, once any jobs that your answer needs have ended."
}

// Changed blocks until the file's state is not last, and returns it.
func (s *Slot) Changed(ctx context.Context, last FileState) (FileState, error) {
	var state FileState
	err := s.watcher.await(ctx, s.folder, func() bool {
		state = s.State()
		return state != last
	})
	if err != nil {
		return last, err
	}
	return state, nil
}

// Wait blocks until the file has its end line, and seals it. If the slot is sealed
// already it returns that report. It gives up by itself only on [ErrTooLarge]: the
// agent may yet mend anything else. When ctx ends, the error also matches the
// file's [FileState.Err].
//
// An agent may go on working after it has written the end line, and may write the file
// again. To get its last version, wait for the agent to finish and then call [Slot.Seal].
func (s *Slot) Wait(ctx context.Context) (Report, error) {
	for {
		var state FileState
		err := s.watcher.await(ctx, s.folder, func() bool {
			state = s.State()
			return state.Kind == Complete || state.tooLarge || s.store.isSealed()
		})
		if err != nil {
			return s.failed(fmt.Errorf("%w: %w", err, state.Err()))
		}
		if s.store.isSealed() {
			return s.stored()
		}
		state, body := s.inspect(true)
		switch {
		case state.tooLarge:
			return s.failed(state.Err())
		case state.Kind == Complete:
			if rep, err := s.seal(ctx, body, ByAgent); !errors.Is(err, ErrSealed) {
				return rep, err
			}
		}
	}
}

// Seal seals the file if it has its end line. If not, it returns what is sealed
// already, or else fails with the file's [FileState.Err].
func (s *Slot) Seal(ctx context.Context) (Report, error) {
	state, body := s.inspect(true)
	switch {
	case state.Kind == Complete:
		return s.seal(ctx, body, ByAgent)
	case s.store.isSealed():
		return s.stored()
	}
	return s.failed(state.Err())
}

// SealUnfinished seals the whole of a file that lacks its end line, on the caller's
// judgement, which must be [ByTurnEnd]. That judgement was of one state of the
// file: if it is in any other by now, the error matches [ErrChanged].
func (s *Slot) SealUnfinished(ctx context.Context, state FileState, by SealedBy) (Report, error) {
	if by != ByTurnEnd {
		return s.failed(fmt.Errorf("%w: a file with no end line cannot be sealed by %q", ErrInvalid, by))
	}
	now, body := s.inspect(true)
	switch {
	case now != state || now.changing:
		return s.failed(ErrChanged)
	case now.Kind == Complete:
		by = ByAgent
	case now.Kind != Unfinished:
		return s.failed(now.Err())
	case allBlank(body):
		return s.failed(fmt.Errorf("%w: the file has the token and no body", ErrNoReport))
	}
	return s.seal(ctx, body, by)
}

// SealBytes seals a headless run's output, [ByStdout]. It is taken as it is, less
// any end line. A blank one fails with [ErrNoReport].
//
// If the state directory cannot take it, it is left at [Slot.Path] with the end line
// on a line of its own, for a later [Slot.Seal].
func (s *Slot) SealBytes(output []byte) (Report, error) {
	body, _ := s.end.split(output)
	if allBlank(body) {
		return s.failed(fmt.Errorf("%w: the output is blank", ErrNoReport))
	}
	rep, err := s.seal(context.Background(), body, ByStdout)
	if err != nil && int64(len(body)) <= s.maxBytes && !errors.Is(err, ErrNoSlot) && !s.store.isSealed() {
		err = errors.Join(err, s.folder.writeReport(body, s.end.token))
	}
	return rep, err
}

// Cleanup removes the attempt's folder, and .panekit if no other run uses it, once
// the report is sealed or if the agent wrote nothing there. Otherwise it returns the
// path that it has kept: the file, or the folder if the agent wrote something else.
// It also keeps a file to which the agent has given another text since the seal.
// Either way it takes the attempt's line out of git's info/exclude.
// Call it when the agent has stopped. It is idempotent.
func (s *Slot) Cleanup() (kept string, err error) {
	state, body := s.inspect(true)
	// The agent's copy is the only good one if the sealed copy has been altered.
	sealed, unsealed := s.stored()
	rewritten := len(body) > 0 && !bytes.Equal(body, sealed.Body)
	stays, err := s.folder.remove(unsealed == nil && !rewritten, state.Kind == Missing)
	err = errors.Join(err, excludeFile(s.record.Exclude).remove(s.record.Attempt))
	if !stays {
		return "", err
	}
	if _, err := os.Lstat(s.Path()); err == nil {
		kept = s.Path()
	} else {
		kept = s.folder.path()
	}
	return kept, err
}

// Discard removes the attempt's folder with all that is in it, sealed or not, and
// .panekit if no other run uses it. A sealed copy stays. It is idempotent.
func (s *Slot) Discard() error {
	_, err := s.folder.remove(true, false)
	return errors.Join(err, excludeFile(s.record.Exclude).remove(s.record.Attempt))
}

// Restore stores the slot again, with the same path and end line, after the state
// directory has been removed. It does nothing if the slot is still stored. Its error
// matches [ErrNoSlot] if the id has been prepared anew meanwhile.
func (s *Slot) Restore() error {
	stored, err := s.store.ensureRecord(func() slotRecord { return s.record })
	if err == nil && stored != s.record {
		err = ErrNoSlot
	}
	if err != nil {
		return fmt.Errorf("restore the slot of %s: %w", s.Path(), err)
	}
	return nil
}

func (s *Slot) seal(ctx context.Context, body []byte, by SealedBy) (Report, error) {
	if int64(len(body)) > s.maxBytes {
		return s.failed(tooLarge(s.maxBytes).Err())
	}
	rep, err := s.store.seal(ctx, s.end.token, body, by)
	if err != nil {
		return s.failed(err)
	}
	return rep, nil
}

func (s *Slot) stored() (Report, error) {
	rep, err := s.store.load()
	if err == nil {
		err = s.store.belongsTo(s.end.token)
	}
	if err != nil {
		return s.failed(err)
	}
	return rep, nil
}

func (s *Slot) failed(err error) (Report, error) {
	return Report{}, fmt.Errorf("seal %s: %w", s.Path(), err)
}
