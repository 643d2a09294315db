package backendtest

import "time"

// An Agent is a scripted stand-in for a coding agent: a small TUI that looks like this.
//
//	❯ a prompt that it took
//
//	● its answer
//
//	────────────────────────────────────
//	❯ a draft
//	────────────────────────────────────
//	  scripted agent · ? for shortcuts
//
// During a turn the footer ends in "esc to interrupt", Escape interrupts, and
// prompts are queued. A [Dialog] takes the place of box and footer. Ctrl-U clears
// the draft, and Ctrl-C quits.
//
// The zero value is ready at once and answers each prompt at once, by writing a
// report to $PANEKIT_REPORT, if that is set, which ends in the line $PANEKIT_REPORT_END.
//
// With the argument -p or --print it draws nothing: it takes one prompt from
// standard input, prints what it says and reports, and exits, with 1 if the turn failed.
// Other arguments are only recorded.
type Agent struct {
	// Journal, if set, is where it records what happens to it.
	Journal Journal `json:"journal,omitempty"`

	// Start is played before the input box is drawn. Until then only a dialog takes input.
	Start []Step `json:"start,omitempty"`
	// Turns holds the script for the first prompt, the second, and so on.
	Turns [][]Step `json:"turns,omitempty"`
	// Default is the script for prompts past the end of Turns. Nil writes a whole report.
	Default []Step `json:"default,omitzero"`
	// OnPaste is played once, when an idle agent first gets a paste, and before any
	// input that follows it. It is not a turn.
	OnPaste []Step `json:"on_paste,omitempty"`

	// Tells says how it tells its state, beside what the screen shows.
	Tells Channel `json:"tells,omitempty"`
	// Plain draws no box, footer or marks, so that no rule knows it.
	Plain bool `json:"plain,omitempty"`
	// Spinner shows a ticking row during a turn. Without it the screen is still.
	Spinner bool `json:"spinner,omitempty"`
	// Suggestion is shown dim in an empty box.
	Suggestion string `json:"suggestion,omitempty"`

	// DeafFor drops all input for that long after the box is first drawn.
	DeafFor time.Duration `json:"deaf_for,omitempty"`
	// EnterDelay ignores Enter for that long after a paste.
	EnterDelay time.Duration `json:"enter_delay,omitempty"`
	// EarlyEnterAddsLine makes such an Enter add a line to the draft.
	EarlyEnterAddsLine bool `json:"early_enter_adds_line,omitempty"`
	// CollapsePaste shows a paste of several lines, or over 800 bytes, as "[Pasted text #1 +24 lines]".
	CollapsePaste bool `json:"collapse_paste,omitempty"`
	// NoBracketedPaste leaves that mode off. A line feed then submits, as Enter does.
	NoBracketedPaste bool `json:"no_bracketed_paste,omitempty"`
	// Completion opens a popup while the draft ends in @word or /word.
	// Enter then changes the word, and submits nothing.
	Completion bool `json:"completion,omitempty"`
	// Shortcuts makes three kinds of draft no prompt: sh runs one that starts with "!",
	// one that starts with "/" is a command, and Enter adds a line to one that ends in "\".
	Shortcuts bool `json:"shortcuts,omitempty"`
}

// Argv returns a command that runs the agent on any backend. Arguments may be
// appended. Except on a [Memory], TestMain must call [Main].
func (a Agent) Argv() []string { return command("agent", a) }

// A Channel is a way for an agent to tell its state. The zero value is none.
type Channel string

// The values of a [Channel].
const (
	// ByOSC writes OSC 7501 to the terminal.
	ByOSC Channel = "osc"
	// ByHerdr runs "$HERDR_BIN_PATH pane report-agent", if that and
	// $HERDR_PANE_ID are set and $HERDR_ENV is 1.
	ByHerdr Channel = "herdr"
)

// A Step is one thing that an [Agent] does. Set one field, or Report and Body.
// In Say, Body and a dialog's Question, ${NAME} stands for an environment variable.
// A relative path starts at the agent's directory.
type Step struct {
	// Say adds an answer to the history.
	Say string `json:"say,omitempty"`
	// Work takes that long.
	Work time.Duration `json:"work,omitempty"`
	// Await works until that file exists.
	Await string `json:"await,omitempty"`
	// Ask shows a dialog until it is answered.
	Ask *Dialog `json:"ask,omitempty"`

	// Report writes to $PANEKIT_REPORT, if that is set.
	Report ReportForm `json:"report,omitempty"`
	// Body is the report's text, to which a missing last newline is added.
	// Empty means "Report on turn 1.", with the number of prompts so far.
	Body string `json:"body,omitempty"`

	// Fail ends the turn with the row "⎿ API Error: " and this text.
	Fail string `json:"fail,omitempty"`
	// Limit ends the turn with the row "⎿ Usage limit reached · resets " and this time.
	Limit string `json:"limit,omitempty"`
	// LoggedOut ends the turn with the row "⎿ Login expired · Please run /login".
	LoggedOut bool `json:"logged_out,omitempty"`
	// Exit ends the agent with that status, as in Exit: new(1). The screen stays as it is.
	Exit *int `json:"exit,omitempty"`
	// Restart replaces the agent with another, which on a real backend has a new
	// pid. It keeps the arguments, and the journal unless it names its own.
	Restart *Agent `json:"restart,omitempty"`

	// Wake arranges a turn that no prompt starts. This script goes on meanwhile.
	Wake *Wake `json:"wake,omitempty"`
	// Draft adds text to the box, as if a person had typed it.
	Draft string `json:"draft,omitempty"`
	// Flood prints at least that many bytes.
	Flood int `json:"flood,omitempty"`
	// IgnoreSignals ignores HUP, INT and TERM from here on.
	IgnoreSignals bool `json:"ignore_signals,omitempty"`
	// Spawn starts a child in a new session, which holds the terminal open, ignores
	// those signals, and lives for ten minutes. On a [Memory] it fails the agent.
	Spawn bool `json:"spawn,omitempty"`

	// Tell tells a state through [Agent.Tells], true or not.
	Tell *Status `json:"tell,omitempty"`
	// Mute stops the agent telling its state, except by Tell.
	Mute bool `json:"mute,omitempty"`
}

// A ReportForm says how a [Step] writes the report.
type ReportForm string

// The values of a [ReportForm].
const (
	// Whole is the body and the end line.
	Whole ReportForm = "whole"
	// NoEndLine is the body alone.
	NoEndLine ReportForm = "no-end-line"
	// FirstHalf is half of the body.
	FirstHalf ReportForm = "first-half"
	// SecondHalf appends the other half and the end line.
	SecondHalf ReportForm = "second-half"
	// Empty is an empty file.
	Empty ReportForm = "empty"
	// Symlink is a link to a whole report beside it.
	Symlink ReportForm = "symlink"
)

// A Dialog is a question, drawn under a rule and above "Enter to confirm · Esc to cancel".
// Up and Down move, Enter chooses, and a paste is dropped.
//
// Escape denies it, and so does an option whose first word is "No".
type Dialog struct {
	Question string `json:"question"`
	// Options holds the labels. With none, Enter just goes on.
	Options []string `json:"options,omitempty"`
	// Selected is the index of the option that is marked at first.
	Selected int `json:"selected,omitempty"`
	// Numbered numbers the options, and lets a digit choose one.
	Numbered bool `json:"numbered,omitempty"`
	// Kind is told by [ByOSC]. Empty means "permission".
	Kind string `json:"kind,omitempty"`
	// Until, if set, withdraws the dialog once that file exists, and the script goes on.
	Until string `json:"until,omitempty"`
	// Optional makes the script go on whatever the answer.
	Optional bool `json:"optional,omitempty"`
	// Denied replaces the rest of the script after a denial. If it is empty a
	// turn ends as interrupted, and an agent that is starting exits with 1.
	Denied []Step `json:"denied,omitempty"`
}

// A Wake is a turn that an agent starts by itself, as when background work ends.
type Wake struct {
	// After is how long it waits first.
	After time.Duration `json:"after,omitempty"`
	// Await, if set, is a file for which it waits next.
	Await string `json:"await,omitempty"`
	Steps []Step `json:"steps"`
}

// A Status is what an agent tells of itself.
type Status struct {
	// State is idle, working or blocked, or for [ByOSC] also done or error.
	State string `json:"state"`
	// Seq orders what is told [ByHerdr]. Zero means one above the highest so far.
	Seq uint64 `json:"seq,omitempty"`
}
