package agent

import (
	"strings"

	"github.com/panekit/panekit/internal/tomlfile"
)

// baseProfile returns the built-in profile that a file with the given keys extends.
//
// In the first release, read-only and ask were each one whole recipe. A replacement for a part
// of one fits only the other parts of that time, so a file that has one gets those. A file
// with a [restricted] table was written for the present levels.
func baseProfile(name string, given map[string]any) (*Profile, error) {
	current, err := Builtin(name)
	if err != nil || current.Restricted == nil || field(given, "restricted") != nil || field(given, "permission") == nil {
		return current, err
	}
	first, err := withFirstLevels(name)
	if err != nil {
		return nil, err
	}
	for _, level := range []Permission{ReadOnly, Ask} {
		if replacesPart(table(table(given, "permission"), string(level)), first.Permission[level]) {
			return first, nil
		}
	}
	return current, nil
}

// withFirstLevels returns a built-in profile with the restricted levels of the first release.
func withFirstLevels(name string) (*Profile, error) {
	p, err := Builtin(name)
	if err != nil {
		return nil, err
	}
	file := "profiles/v1/" + strings.ToLower(name) + ".toml"
	data, err := builtins.ReadFile(file)
	if err != nil {
		return nil, err
	}
	p.Restricted = nil
	delete(p.Permission, ReadOnly)
	delete(p.Permission, Ask)
	_, err = tomlfile.Decode(file, data, p, func(string) bool { return true })
	return p, err
}

// replacesPart says whether a file's table for a level replaces something in r, and does not just add to it.
func replacesPart(given map[string]any, r *Recipe) bool {
	for key, ours := range map[string]map[string]string{"env": r.Env, "files": r.Files} {
		for name := range table(given, key) {
			if _, found := ours[name]; found {
				return true
			}
		}
	}
	return field(given, "args") != nil || field(given, "headless") != nil
}
