package worker

import (
	"sync/atomic"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/report"
)

// An emitter adds a supervisor's events to its run.
type emitter struct {
	run     *Run
	secrets *redactor
	// promptPending says that the prompt is this supervisor's to deliver, and has had no EventSent.
	promptPending atomic.Bool
}

func (e *emitter) emit(event Event) { e.run.emit(event) }

func (e *emitter) warn(what string, err error) { e.warning(what + ": " + err.Error()) }

func (e *emitter) warning(message string) {
	e.emit(Event{Type: EventWarning, Message: e.secrets.text(message)})
}

// promptSent tells once that the agent took the prompt. The screen may show that first, or the report.
func (e *emitter) promptSent(rec *record) {
	if !rec.Delivery.unsent() && e.promptPending.Swap(false) {
		e.emit(Event{Type: EventSent, Message: promptID})
	}
}

// sealed tells that the run has succeeded.
func (e *emitter) sealed(rec *record, rep *report.Report) {
	e.promptSent(rec)
	e.emit(Event{Type: EventSealed, Message: rep.Digest})
}

// unsentMessages warns of each of the caller's messages that the agent will never get.
func (e *emitter) unsentMessages(rec *record) {
	for _, m := range rec.Messages {
		if !m.isReminder() && (m.Delivery == Queued || m.Delivery == Pasted) {
			e.warn("a queued message", backend.ErrNotSent)
		}
	}
}
