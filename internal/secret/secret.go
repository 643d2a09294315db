// Package secret masks secrets in text that leaves a pane: logs, receipts, events and errors.
//
// People judge masked text, for example a command that an agent asks to run. So a
// path, a URL's host or an ordinary word is not hidden for resembling a part of a secret.
package secret

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unicode"
)

// A Masker knows a set of secrets, and also masks the password of any URL. It is safe
// for concurrent use. The nil Masker masks nothing.
type Masker struct {
	values    valueSet
	fragments fragmentSet
}

// New returns a Masker for the marked values, and for the secrets in env and in our own
// environment: the values of variables that are named like credentials, and passwords
// in URLs. Such a value is no secret if it is an existing path, which may be relative
// to one of dirs.
func New(env map[string]string, marked []string, dirs ...string) *Masker {
	entries := os.Environ()
	for name, text := range env {
		entries = append(entries, name+"="+text)
	}
	m := &Masker{}
	for _, text := range slices.Concat(marked, inEnvironment(entries, nil, dirs)) {
		if !isShortName(text, dirs) {
			m.add(text)
		}
	}
	return m
}

// isShortName reports whether text is short and names a file or a program, as "src" and
// "rm" do. Masking it would keep nothing secret, and would hide what a command does.
func isShortName(text string, dirs []string) bool {
	if len(text) >= minBytes {
		return false
	}
	_, err := exec.LookPath(text)
	return err == nil || isExistingPath(text, dirs)
}

func (m *Masker) add(text string) {
	v := newValue(text)
	if len(v.solid) == 0 || !m.values.add(v) {
		return
	}
	parts, isURL := secretPartsOfURL(text)
	if !isURL {
		m.fragments.add(text)
	}
	for _, part := range parts {
		m.add(part)
	}
}

// Empty reports whether m knows no secret value.
func (m *Masker) Empty() bool { return m == nil || m.values.longest == 0 }

// Layout says whether r is something that wrapping puts inside a word: white space or a border.
func Layout(r rune) bool { return unicode.IsSpace(r) || r >= '─' && r <= '▟' }

// Mask returns text with an asterisk for each character of a secret, even one
// that is wrapped over several rows of a box. Every other byte is unchanged.
func (m *Masker) Mask(text string) string {
	if m.Empty() && !strings.Contains(text, ":") {
		return text
	}
	var masked strings.Builder
	masked.Grow(len(text))
	_ = m.Copy(&masked, strings.NewReader(text)) // Neither of them can fail.
	return masked.String()
}

// Copy writes to dst what [Masker.Mask] would make of all of src. Its memory does not
// grow with the length of src.
func (m *Masker) Copy(dst io.Writer, src io.Reader) error {
	if m == nil {
		_, err := io.Copy(dst, src)
		return err
	}
	// A part is masked with this much of the text on each side in view, which leaves
	// room for a secret that crosses its edge, and for the layout within that secret.
	margin := 4096 + 4*m.values.longest
	return copyInParts(dst, src, margin, func(p *passage) {
		m.values.hideIn(p)
		m.fragments.hideIn(p)
		hideURLPasswords(p)
	})
}
