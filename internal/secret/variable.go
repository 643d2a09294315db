package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// minBytes is the length below which a value is a secret only if it is marked.
const minBytes = 8

// Passed returns the secrets among the named variables of env, to be given to [New] as
// marked: each value of 8 bytes or more that is not an existing path. Of a URL it
// returns the secret parts, so that the host stays readable.
func Passed(env map[string]string, names []string, dir string) []string {
	var secrets []string
	for _, name := range names {
		secrets = append(secrets, inValue(env[name], []string{dir})...)
	}
	return secrets
}

// InEnvironment returns the secrets in the NAME=value entries of a program that works in
// dir. The variables in passed count as they do for [Passed].
func InEnvironment(entries, passed []string, dir string) []string {
	return inEnvironment(entries, passed, []string{dir})
}

// InVariable reports whether a NAME=value entry is named like a credential and is long enough to be one.
func InVariable(entry string) bool {
	name, text, _ := strings.Cut(entry, "=")
	return len(text) >= minBytes && IsCredentialName(name)
}

// inEnvironment returns the secrets in NAME=value entries.
func inEnvironment(entries, passed, dirs []string) []string {
	var secrets []string
	for _, entry := range entries {
		name, text, _ := strings.Cut(entry, "=")
		if IsCredentialName(name) || slices.Contains(passed, name) {
			secrets = append(secrets, inValue(text, dirs)...)
		} else if u, ok := parseURL(text); ok {
			secrets = append(secrets, u.passwords()...)
		}
	}
	return secrets
}

// inValue returns the secrets in the value of a variable that is passed or is named like a credential.
func inValue(text string, dirs []string) []string {
	if len(text) < minBytes || isExistingPath(text, dirs) {
		return nil
	}
	if parts, isURL := secretPartsOfURL(text); isURL {
		return parts
	}
	return []string{text}
}

func isExistingPath(text string, dirs []string) bool {
	candidates := []string{text}
	if rest, inHome := strings.CutPrefix(text, "~/"); inHome {
		candidates = append(candidates, filepath.Join(os.Getenv("HOME"), rest))
	}
	if !filepath.IsAbs(text) {
		for _, dir := range dirs {
			candidates = append(candidates, filepath.Join(dir, text))
		}
	}
	return slices.ContainsFunc(candidates, func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	})
}
