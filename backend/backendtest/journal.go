package backendtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/panekit/panekit/backend"
)

// A Journal is the absolute path of a file to which an [Agent] appends one JSON
// [Entry] a line. Agents may share one, and any process may read it. An entry is
// written before the screen shows what it records.
type Journal string

// An Entry is one thing that happened to an agent.
type Entry struct {
	Event Event     `json:"event"`
	Time  time.Time `json:"time"`
	// Turn counts the prompts on which this agent has begun work.
	Turn int    `json:"turn,omitempty"`
	Text string `json:"text,omitempty"`
	// PID is the agent's, but for [Spawned] the child's. It is zero in memory.
	PID    int           `json:"pid,omitempty"`
	Args   []string      `json:"args,omitempty"`
	Worked time.Duration `json:"worked,omitempty"`
	Exit   backend.Exit  `json:"exit,omitempty"`
}

// An Event is a kind of [Entry].
type Event string

// The values of an [Event], and what their entries hold.
const (
	// Started has the directory in Text, and Args.
	Started Event = "started"
	// Ready says that start-up has ended.
	Ready Event = "ready"
	// Prompted has a prompt that was taken or queued in Text, byte for byte.
	Prompted Event = "prompted"
	// Commanded has in Text a draft that was taken as a "!" or "/" command.
	Commanded Event = "commanded"
	// Dropped has in Text input that was ignored, outside a dialog.
	Dropped Event = "dropped"
	// Asked has a dialog's question in Text.
	Asked Event = "asked"
	// DialogInput has in Text bytes that arrived while a dialog was up. All such bytes are recorded.
	DialogInput Event = "dialog-input"
	// Chose has in Text the option's label, or "Escape", or "Enter" where there are no options.
	Chose Event = "chose"
	// Reported has the [ReportForm] in Text. It is written after the report, with the Time just before.
	Reported Event = "reported"
	// TurnEnded has "done", "failed" or "interrupted" in Text, and in Worked the time since the turn began.
	TurnEnded Event = "turn-ended"
	// Told has in Text a state that was told, followed by the error if that failed.
	// It is written afterwards.
	Told Event = "told"
	// Spawned has the child's PID.
	Spawned Event = "spawned"
	// Exited has the status in Exit. An agent that is ended from outside does not write it.
	Exited Event = "exited"
)

// Entries is a journal's content, oldest first.
type Entries []Entry

// Of returns the entries of one event.
func (entries Entries) Of(event Event) Entries {
	var found Entries
	for _, entry := range entries {
		if entry.Event == event {
			found = append(found, entry)
		}
	}
	return found
}

// Texts returns the Text of each entry of one event.
func (entries Entries) Texts(event Event) []string {
	var texts []string
	for _, entry := range entries.Of(event) {
		texts = append(texts, entry.Text)
	}
	return texts
}

// Read returns the entries so far, which are none while the file does not exist.
// A path that is not absolute is refused with [backend.ErrInvalid].
func (j Journal) Read() (Entries, error) {
	if err := j.check(); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(string(j))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	var entries Entries
	// What follows the last newline is still being written.
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var entry Entry
		if err := json.Unmarshal(line, &entry); err != nil {
			return entries, fmt.Errorf("reading line %d of the journal %s: %w", len(entries)+1, j, err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Wait returns the entries once done is true of them. If ctx ends first it
// returns those that there are, and an error.
func (j Journal) Wait(ctx context.Context, done func(Entries) bool) (entries Entries, err error) {
	var seen int64 = -1
	waitErr := poll(ctx, func() bool {
		if info, statErr := os.Stat(string(j)); statErr != nil || info.Size() != seen {
			if statErr == nil {
				seen = info.Size()
			}
			entries, err = j.Read()
		}
		return err != nil || done(entries)
	})
	if waitErr != nil {
		return entries, fmt.Errorf("waiting on the journal %s, which has %d entries: %w", j, len(entries), waitErr)
	}
	return entries, err
}

// WaitFor is [Journal.Wait] for at least n entries of an event.
func (j Journal) WaitFor(ctx context.Context, event Event, n int) (Entries, error) {
	return j.Wait(ctx, func(entries Entries) bool { return len(entries.Of(event)) >= n })
}

// check refuses a path that an agent and its test could take for different files:
// the test would read no entries, and conclude that nothing had reached the agent.
func (j Journal) check() error {
	if !filepath.IsAbs(string(j)) {
		return fmt.Errorf("%w: the journal %q is not an absolute path; name a file in t.TempDir()", backend.ErrInvalid, j)
	}
	return nil
}

func (j Journal) append(entry Entry) error {
	if j == "" {
		return nil
	}
	if err := j.check(); err != nil {
		return err
	}
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return appendFile(string(j), append(line, '\n'))
}
