package worker

import (
	"slices"
	"strings"

	"github.com/panekit/panekit/report"
)

// A message is a text for the agent, the caller's or a reminder. The text itself is in the private directory.
type message struct {
	ID       string   `json:"id"`
	Delivery Delivery `json:"delivery"`
	Error    *Error   `json:"error,omitempty"`
	// FileBefore is the version of the report's file when the agent was given this message.
	FileBefore *string `json:"file_before,omitempty"`
	// Dropped says that its delivery failed, or is uncertain, after its sender had been told that it was queued.
	Dropped bool `json:"dropped,omitempty"`
}

const (
	promptID = "prompt"
	// reminderPrefix starts the id of each reminder. The id of a caller's message is random, in capitals.
	reminderPrefix = "reminder"
	// messageFilePrefix starts the name of the file that holds a text.
	messageFilePrefix = "letter-"
)

func (m message) isReminder() bool { return strings.HasPrefix(m.ID, reminderPrefix) }

// isTakenFromCaller says that m is a caller's message which the agent has taken, or may have.
func (m message) isTakenFromCaller() bool { return !m.isReminder() && !m.Delivery.unsent() }

// deliveries sums up the prompt and the messages.
func (r *record) deliveries() deliveries {
	d := deliveries{prompt: r.Delivery}
	for _, m := range r.Messages {
		if m.isReminder() {
			d.reminders, d.reminder = d.reminders+1, m.Delivery
			continue
		}
		d.messages++
		d.dropped = d.dropped || m.Dropped
		if m.Delivery.underWay() {
			d.waiting++
		}
		if m.isTakenFromCaller() {
			d.reminders, d.reminder = 0, ""
		}
	}
	return d
}

// outdates says that the file has not been written since the agent took the latest message.
func (r *record) outdates(file report.FileState) bool {
	for _, m := range slices.Backward(r.Messages) {
		if m.isTakenFromCaller() {
			return m.FileBefore == nil || *m.FileBefore == file.Version()
		}
	}
	return false
}

// assumeOutdated takes the file to be older than each message whose FileBefore was lost, or is from format version 1.
func (r *record) assumeOutdated(file report.FileState) {
	for i, m := range r.Messages {
		if m.isTakenFromCaller() && m.FileBefore == nil {
			r.Messages[i].FileBefore = new(file.Version())
		}
	}
}

func (r *record) message(id string) *message {
	if i := slices.IndexFunc(r.Messages, func(m message) bool { return m.ID == id }); i >= 0 {
		return &r.Messages[i]
	}
	return nil
}

// nextMessage returns the first message that is still to be delivered.
func (r *record) nextMessage() (message, bool) {
	if r.Delivery.underWay() {
		return message{ID: promptID, Delivery: r.Delivery}, true
	}
	if i := slices.IndexFunc(r.Messages, func(m message) bool { return m.Delivery.underWay() }); i >= 0 && r.Delivery != Refused {
		return r.Messages[i], true
	}
	return message{}, false
}

// outcome is what to tell a message's sender. One that is under way will get there once, if the run goes on.
func (m message) outcome() (Delivery, error) {
	switch {
	case m.Error != nil:
		return m.Delivery, m.Error
	case m.Delivery.underWay():
		return Queued, nil
	}
	return m.Delivery, nil
}
