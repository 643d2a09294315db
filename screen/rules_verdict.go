package screen

// State is what an agent is doing.
type State string

// The values of a [State]. A screen alone never gives Exited.
const (
	Unknown  State = "unknown"
	Starting State = "starting"
	Ready    State = "ready"
	Working  State = "working"
	Blocked  State = "blocked"
	Limited  State = "limited"
	Failed   State = "failed"
	Exited   State = "exited"
)

// Kind says which dialog blocks an agent, or how its turn ended. Rules may use
// kinds of their own: the default policy answers none of those.
type Kind string

// The kinds that panekit acts on.
const (
	KindTrust       Kind = "trust"
	KindTheme       Kind = "theme"
	KindNotice      Kind = "notice"
	KindAPIKey      Kind = "api-key"
	KindAuthMethod  Kind = "auth-method"
	KindUpdate      Kind = "update"
	KindOffer       Kind = "offer"
	KindMCPServer   Kind = "mcp-server"
	KindHooks       Kind = "hooks-review"
	KindBypass      Kind = "bypass-warning"
	KindPermission  Kind = "permission"
	KindQuestion    Kind = "question"
	KindLogin       Kind = "login"
	KindMenu        Kind = "menu"
	KindInterrupted Kind = "interrupted"
	// KindEarly marks a ready screen that an agent also shows before it has finished starting.
	KindEarly Kind = "early"
	// KindRefused marks the failure of a turn whose prompt one of the user's hooks refused.
	KindRefused Kind = "refused"
	// KindSubagent marks work that only subagents are doing: the agent's own turn is over, and they will start another.
	KindSubagent Kind = "subagent"
)

// A Verdict is what [ScreenRules] make of one snapshot.
type Verdict struct {
	State State
	Kind  Kind
	// Rule names the rule that matched. It is empty if none did, and "menu"
	// for a menu that no rule knows.
	Rule string
	// Message and Reset are the rule's groups of those names: the agent's words
	// for a failure, and for when a limit ends.
	Message, Reset string
	// Jobs counts the shell jobs that the screen says are running in the background.
	Jobs int
	// Queued says that a working agent shows a message for which it will start another turn.
	Queued bool
	// Dialog is set when State is Blocked.
	Dialog *Dialog
	// Input is set when the input box is on screen.
	Input *Input
}

// Input describes the input box.
type Input struct {
	// Draft is the text in the box, without hints and placeholders.
	Draft string
	// Rows is the box's height.
	Rows int
	// History holds the rows above the box, less its own trimmings.
	History []string
}

// A Dialog is a question on screen.
type Dialog struct {
	// Question is the text above the options, without borders.
	Question string
	// Options holds the labels, without their numbers.
	Options []string
	// Selected is the index of the highlighted option, or -1 if that cannot be told.
	Selected int
	// Across says that the options share a row, so that Left and Right move between them.
	Across bool
	// Choice is the index of the option that the rule would choose, or -1.
	Choice int
	// Keys are the rule's keys for a dialog that is not answered by choosing.
	Keys []string
	// Path is the rule's group of that name: the directory that a trust dialog is about.
	Path string
}

// KeysTo returns the keys that would select and confirm an option, or nil if the
// selection cannot be seen. A driver presses one, and looks again before the next.
func (d *Dialog) KeysTo(option int) []string {
	if d.Selected < 0 || option < 0 || option >= len(d.Options) {
		return nil
	}
	back, forth := "Up", "Down"
	if d.Across {
		back, forth = "Left", "Right"
	}
	var keys []string
	for range d.Selected - option {
		keys = append(keys, back)
	}
	for range option - d.Selected {
		keys = append(keys, forth)
	}
	return append(keys, "Enter")
}
