package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// commandLine returns a command of ours that works as it is in another terminal.
func (c *cli) commandLine(name string, args ...string) string {
	words := []string{ourCommand(), name}
	if dir := cmp.Or(c.stateDir, os.Getenv("PANEKIT_STATE_DIR")); dir != "" {
		if abs, err := filepath.Abs(dir); err == nil {
			words = append(words, "--state-dir", abs)
		}
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		words = append(words, "--")
	}
	return shellLine(append(words, args...)...)
}

// ourCommand is this program's name if PATH leads to it, and else, as under "go run", its path.
func ourCommand() string {
	const name = "paneworker"
	self, err := os.Executable()
	if err != nil {
		return name
	}
	onPath, _ := exec.LookPath(name)
	found, _ := os.Stat(onPath)
	if ours, err := os.Stat(self); err == nil && os.SameFile(ours, found) {
		return name
	}
	return self
}

var plainWord = regexp.MustCompile(`^[\w./:+,@%-][\w./:+,@%=-]*$`)

// shellLine returns words as they must be typed at a POSIX shell. It is safe to print.
func shellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellWord(word)
	}
	return strings.Join(quoted, " ")
}

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	quoted := "'"
	for word != "" {
		r, size := utf8.DecodeRuneInString(word)
		char := word[:size]
		switch word = word[size:]; {
		case r == '\'':
			quoted += `'\''`
		case r == '\t' || inert(char) != char: // it would not survive being shown and pasted
			quoted += `'"$(printf '`
			for _, b := range []byte(char) {
				quoted += fmt.Sprintf(`\%03o`, b)
			}
			quoted += `')"'`
		default:
			quoted += char
		}
	}
	return quoted + "'"
}
