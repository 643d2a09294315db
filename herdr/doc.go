// Package herdr runs programs in panes of the herdr multiplexer, 0.8.2 or later.
//
//	b, err := herdr.New(herdr.Options{Owner: "reviews"})
//	defer b.Close()
//	pane, err := b.Open(ctx, backend.Spec{Name: "review", Argv: []string{"claude"}, Dir: repo})
//
// Each pane gets a labelled workspace, or a split beside the caller, and outlives
// this process. The backend speaks to herdr's JSON socket. It runs the herdr
// program only to start a server, and once for each handle to watch the screen.
//
// herdr is the terminal and shows clients only a picture of it. So:
//   - Output gives repaints, not the program's bytes.
//   - A snapshot has text, styles, cursor and title, but no modes and no OSC 7501 status.
//   - herdr chooses the size, and Resize is unsupported.
//   - One paste must fit one request, which is 1 MiB of JSON. Write has no limit,
//     so a caller who knows that the program takes brackets can add them itself.
//   - Write takes only UTF-8.
package herdr
