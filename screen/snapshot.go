package screen

import "strings"

// A Snapshot is a screen at one moment. It is shared between readers: do not modify it.
type Snapshot struct {
	// Seq rises with every change. It compares only snapshots from one source.
	Seq  uint64 `json:"seq"`
	Size Size   `json:"size"`
	// Lines holds one string a row, without trailing blanks.
	Lines []string `json:"lines"`
	// Styles holds each row's styled runs in order. It is nil where only text is known.
	Styles [][]Span `json:"styles,omitempty"`
	Cursor Cursor   `json:"cursor"`
	Title  string   `json:"title,omitempty"`
	// AltScreen says that the alternate screen is showing.
	AltScreen bool `json:"alt_screen,omitempty"`
	// AppCursor says that the program wants arrow keys as SS3 sequences.
	AppCursor bool `json:"app_cursor,omitempty"`
	// Paste says whether the program has asked for bracketed paste.
	Paste Mode `json:"paste,omitempty"`
	// Status is what the program last said of itself with OSC 7501.
	Status Status `json:"status,omitzero"`
}

// Text returns the rows joined by newlines, less the blank rows at the bottom.
func (s *Snapshot) Text() string {
	return strings.TrimRight(strings.Join(s.Lines, "\n"), "\n")
}

// Size is a screen's extent in cells.
type Size struct {
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

// Cursor is the text cursor. Cells count from zero.
type Cursor struct {
	Col     int  `json:"col"`
	Row     int  `json:"row"`
	Visible bool `json:"visible"`
}

// Mode is a terminal mode. It is unknown when we did not see the program start.
type Mode uint8

// The values of a [Mode].
const (
	ModeUnknown Mode = iota
	ModeOff
	ModeOn
)

// A Span is a run of text in a style other than the default.
// Start and End are byte offsets into the row's line.
type Span struct {
	Start int   `json:"start"`
	End   int   `json:"end"`
	Style Style `json:"style"`
}

// Style is how text is drawn. The zero value is the terminal's default.
type Style struct {
	Fg    Color `json:"fg,omitempty"`
	Bg    Color `json:"bg,omitempty"`
	Attrs Attrs `json:"attrs,omitempty"`
}

// Color is the default colour (zero), a palette entry or an RGB value. Equal colours compare equal.
type Color uint32

// Attrs is a set of text attributes.
type Attrs uint8

// The members of [Attrs].
const (
	Bold Attrs = 1 << iota
	Dim
	Italic
	Underline
	Reverse
	Strike
)

// Status is a program's own account of its state. The zero value means that it has given none.
type Status struct {
	// State is idle, working, blocked, done or error. An uncleared blocked record outranks the rest.
	State string `json:"state,omitempty"`
	// Kind is what a blocked program waits for, such as permission or question.
	Kind    string `json:"kind,omitempty"`
	App     string `json:"app,omitempty"`
	Message string `json:"message,omitempty"`
	// Seq counts the reports so far. It never falls, even when the state is forgotten.
	Seq uint64 `json:"seq,omitempty"`
	// Worked is the Seq of the latest report of working, so that a turn which
	// began and ended between two snapshots is still seen.
	Worked uint64 `json:"worked,omitempty"`
}
