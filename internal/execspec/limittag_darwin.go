package execspec

import "os/exec"

// LimitTagLine returns nothing: macOS has no limit to spare.
func (Command) LimitTagLine() string { return "" }

// WithLimitTag returns c.
func (c Command) WithLimitTag() Command { return c }

func clearLimitTag(*exec.Cmd) {}
