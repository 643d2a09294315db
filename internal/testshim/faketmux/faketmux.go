// Package faketmux is a small tmux for machines that have none: a client, a server
// with real terminals, control mode, and the commands that package tmux sends.
//
//	func TestMain(m *testing.M) { faketmux.Main(); m.Run() }
//
//	binary, err := faketmux.Install(t.TempDir())
//
// It copies tmux 3.3a's traps. Blocks are not escaped, an empty line detaches, a
// missing target does not fail display-message, copy mode swallows keys and a
// paste's brackets, synchronised panes share keys, and a paste into a dead pane
// crashes the server. It has no terminal client, and no hooks.
//
// Commands of its own bring about what real tmux does rarely:
//
//	fake-chunk N      cut output every N bytes, inside characters too
//	fake-forge        start each capture with the lines that would end its block
//	fake-overdue N    expand the Nth format from now to nothing, as a starved tmux 3.7 does
//	fake-overtake     hold each answer back until output has passed it, or for 50 ms
//	fake-pause -t %N  pause a pane, as for a client that lags
//	fake-stall        keep the next answer back until there is another
//	fake-hang         stop answering control clients, until fake-resume
//	fake-hold         kill panes without hanging up, as when a child just forked holds their terminals
//	fake-die WORD     die on the next command named WORD, after running it
package faketmux

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Version is what the fake calls itself.
const Version = "3.3a"

const name = "tmux"

// Install makes dir/tmux run the fake, and returns that path. It is this test
// binary under another name, so TestMain must call [Main].
func Install(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, name)
	return binary, os.Symlink(self, binary)
}

// Is reports whether [Install] made binary.
func Is(binary string) bool {
	self, _ := os.Executable()
	target, err := os.Readlink(binary)
	return err == nil && target == self
}

// Main acts as tmux and exits, if the binary was run under that name.
func Main() {
	if filepath.Base(os.Args[0]) != name {
		return
	}
	status := 0
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	// Under the race detector os.Exit takes a second.
	syscall.Exit(status)
}
