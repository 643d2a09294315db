package launch

import "os/exec"

// BrandLine returns nothing: macOS has no limit to spare.
func (Command) BrandLine() string { return "" }

// Branded returns c.
func (c Command) Branded() (Command, error) { return c, nil }

// Unbrand does nothing.
func Unbrand(*exec.Cmd) {}
