package ptyproc

import "os"

// checkPair has nothing to check on macOS. If the name of the terminal is lost there (see
// [OnFixedStack]), it is empty, and opening it fails.
func checkPair(_, _ *os.File) error { return nil }
