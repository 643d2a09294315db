// Package screen turns the bytes that a program writes to its terminal into the screen
// that a person would see, and tells from that screen what the program is doing.
//
// A [Screen] is the emulator. It gives a [Snapshot]: text, styles, cursor, title, modes
// and the program's own [Status].
//
//	s, err := screen.New(screen.Size{Cols: 120, Rows: 40}, screen.Options{})
//	io.Copy(s, output)
//	fmt.Println(s.Snapshot().Text())
//
// [ScreenRules] are a pure function from a snapshot to a verdict: ready, working, or
// blocked on a dialog. [FromText] makes a snapshot of a saved screen to try them on.
package screen
