package execspec

import "os/exec"

// BrandLine returns nothing: macOS has no limit to spare.
func (Command) BrandLine() string { return "" }

// Branded returns c.
func (c Command) Branded() Command { return c }

func unbrand(*exec.Cmd) {}
