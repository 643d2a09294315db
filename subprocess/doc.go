// Package subprocess runs programs as children of this process. It needs no
// multiplexer: each pane is a pseudo-terminal, and we are its emulator.
//
//	b, err := subprocess.New(subprocess.Options{})
//	defer b.Close()
//	pane, err := b.Open(ctx, backend.Spec{Name: "build", Argv: []string{"make"}, Dir: repo})
//
// [Run] runs a program with no terminal, from start to end:
//
//	res, err := subprocess.Run(ctx, subprocess.Job{Argv: []string{"claude", "-p"}, Dir: repo, Stdin: prompt})
//
// Either way, the program and all that it started end when this process does,
// even by SIGKILL. On macOS that covers what can be found by ancestry.
package subprocess
