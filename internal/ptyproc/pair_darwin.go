package ptyproc

import "os"

// checkPair has nothing to do: here a lost name is empty, and opens nothing.
func checkPair(_, _ *os.File) error { return nil }
