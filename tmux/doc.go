// Package tmux hosts panes in tmux 3.2a or later, where they outlive the program
// that opened them and a person can watch them.
//
//	b, err := tmux.New(tmux.Options{})
//	defer b.Close()
//	pane, err := b.Open(ctx, backend.Spec{Name: "review", Argv: []string{"claude"}})
//	info, err := pane.Info(ctx) // info.Watch is the command that shows it
//
// By default each owner has a private server, which starts with its first pane and
// ends with its last. [Options.Socket] names another, such as the one that
// [EnclosingSocket] finds; there [Backend.Adopt] reads and types into a person's
// pane, and [backend.Beside] splits the caller's own.
//
// All calls share one control-mode connection, and screens come from an emulator
// fed by it, so a read costs no round trip. The connection attaches to a session of
// its own, the control session, which ends with it. Each pane has a session too, and its
// window is linked into the control session of every process that holds a handle on it.
package tmux
