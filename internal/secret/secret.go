// Package secret masks secrets in text that leaves a pane: logs, receipts, events and errors.
package secret

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	minBytes = 8
	// window is how many characters of a secret in a row give it away.
	window = 12
)

// A Masker knows a set of secrets. The nil Masker masks nothing.
type Masker struct {
	pieces  map[string]bool
	lengths []int
}

// New returns a Masker for marked, and for the values in env and in our own
// environment whose names suggest a secret.
func New(env map[string]string, marked []string) *Masker {
	m := &Masker{pieces: map[string]bool{}}
	for _, value := range marked {
		m.add(value)
	}
	entries := os.Environ()
	for name, value := range env {
		entries = append(entries, name+"="+value)
	}
	for _, value := range among(entries) {
		m.add(value)
	}
	return m
}

// OfProcess returns the secrets in the environment of a process of ours, on a system that has /proc.
func OfProcess(pid int) []string {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return among(strings.Split(string(environ), "\x00"))
}

// InVariable reports whether the name in a NAME=value entry suggests that the value is a secret.
func InVariable(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return len(value) >= minBytes && IsCredentialName(name)
}

// among returns the secrets in NAME=value entries.
func among(entries []string) (secrets []string) {
	for _, entry := range entries {
		if _, value, _ := strings.Cut(entry, "="); InVariable(entry) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

func (m *Masker) add(value string) {
	runes := slices.DeleteFunc([]rune(value), Layout)
	n := min(window, len(runes))
	if n == 0 {
		return
	}
	if !slices.Contains(m.lengths, n) {
		m.lengths = append(m.lengths, n)
	}
	for i := 0; i+n <= len(runes); i++ {
		m.pieces[string(runes[i:i+n])] = true
	}
}

// Layout says whether r is something that wrapping puts inside a word: white space or a border.
func Layout(r rune) bool { return unicode.IsSpace(r) || r >= '─' && r <= '▟' }

// Mask returns text with an asterisk for each character of a secret, even one
// that is wrapped over several rows of a box.
func (m *Masker) Mask(text string) string {
	if m == nil || len(m.pieces) == 0 {
		return text
	}
	runes := []rune(text)
	var solid []rune
	var places []int
	for i, r := range runes {
		if !Layout(r) {
			solid, places = append(solid, r), append(places, i)
		}
	}
	for _, n := range m.lengths {
		for i := 0; i+n <= len(solid); i++ {
			if m.pieces[string(solid[i:i+n])] {
				for _, place := range places[i : i+n] {
					runes[place] = '*'
				}
			}
		}
	}
	return string(runes)
}
