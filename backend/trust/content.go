package trust

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// maxBytes is the size of the largest file whose text is read. A larger one is taken to run code.
const maxBytes = 1 << 20

// A Server is an MCP server that a start-up file defines.
type Server struct {
	Name string
	// Keys are those of its definition, such as "command" or "url".
	Keys []string
}

// A judge tells what in the files of one rule can run code.
type judge struct {
	Rule
	inert, active, grants keyPatterns
	// restricted says that the launch takes back what the keys in grants allow.
	restricted bool
}

// judge prepares a rule that has been validated.
func (r Rule) judge(restricted bool) judge {
	inert, _ := parseKeyPatterns(r.Inert)
	active, _ := parseKeyPatterns(r.Active)
	grants, _ := parseKeyPatterns(r.Grants)
	return judge{r, inert, active, grants, restricted}
}

// takesAll says whether every file that the rule finds can run code.
func (r Rule) takesAll() bool { return r.Format == "" && r.Text == nil }

// inspect returns the MCP servers that a file defines, and whatever else in it can run code.
func (j judge) inspect(file string) (servers []Server, reasons []string) {
	if j.takesAll() {
		return nil, nil
	}
	text, err := readText(file)
	if err != nil {
		return nil, []string{err.Error()}
	}
	if j.Text != nil && j.Text.MatchString(text) {
		line := strings.Count(text[:j.Text.FindStringIndex(text)[1]], "\n") + 1
		reasons = append(reasons, fmt.Sprintf("line %d", line))
	}
	if j.Format == "" {
		return nil, reasons
	}
	settings, err := j.Format.parse(text)
	if err != nil {
		return nil, append(reasons, err.Error())
	}
	if table, ok := settings[j.Servers].(map[string]any); ok && j.Servers != "" {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			definition, _ := table[name].(map[string]any)
			servers = append(servers, Server{name, slices.Sorted(maps.Keys(definition))})
		}
		delete(settings, j.Servers)
	}
	return servers, append(reasons, j.activeKeys(nil, settings)...)
}

// activeKeys returns the dotted paths of the keys in a table that are not known to be inert.
func (j judge) activeKeys(parent []string, table map[string]any) (found []string) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		key, value := append(slices.Clip(parent), name), table[name]
		inner, isTable := value.(map[string]any)
		switch {
		case j.active.cover(key, value):
			found = append(found, strings.Join(key, "."))
		case isTable && (j.active.reachBeneath(key) || j.grants.reachBeneath(key) || j.inert.reachBeneath(key)):
			found = append(found, j.activeKeys(key, inner)...)
		case !j.isInert(key, value):
			found = append(found, strings.Join(key, "."))
		}
	}
	return found
}

func (j judge) isInert(key []string, value any) bool {
	switch {
	case isEmpty(value):
		return true
	case j.grants.cover(key, value):
		byValue := slices.DeleteFunc(slices.Clone(j.inert), func(p keyPattern) bool { return p.value == nil })
		return j.restricted || byValue.cover(key, value)
	}
	return j.inert.cover(key, value)
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil
}

// A keyPattern is one entry of [Rule.Inert], [Rule.Active] or [Rule.Grants].
type keyPattern struct {
	parts []string
	// value is nil if any value will do.
	value *regexp.Regexp
}

type keyPatterns []keyPattern

func parseKeyPatterns(entries []string) (keyPatterns, error) {
	var patterns keyPatterns
	for _, entry := range entries {
		key, expression, hasValue := strings.Cut(entry, "=")
		p := keyPattern{parts: strings.Split(key, ".")}
		_, err := path.Match(key, "")
		if err == nil && hasValue {
			p.value, err = regexp.Compile(`^(?:` + expression + `)$`)
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", entry, err)
		}
		patterns = append(patterns, p)
	}
	return patterns, nil
}

// agrees says whether the pattern and the key match as far as the shorter one goes.
func (p keyPattern) agrees(key []string) bool {
	for i := range min(len(p.parts), len(key)) {
		// A key may hold a slash, which no star of path.Match would match.
		if p.parts[i] != "*" && !matches(p.parts[i], key[i]) {
			return false
		}
	}
	return true
}

// allows says whether the pattern's expression matches the value, or everything that a list or a table holds.
func (p keyPattern) allows(value any) bool {
	if p.value == nil {
		return true
	}
	var items []any
	switch value := value.(type) {
	case []any:
		items = value
	case map[string]any:
		items = slices.Collect(maps.Values(value))
	default:
		return p.value.MatchString(fmt.Sprint(value))
	}
	return !slices.ContainsFunc(items, func(item any) bool { return !p.allows(item) })
}

// cover says whether a pattern names the key or one of its parents.
func (ps keyPatterns) cover(key []string, value any) bool {
	return slices.ContainsFunc(ps, func(p keyPattern) bool {
		return len(p.parts) <= len(key) && p.agrees(key) && p.allows(value)
	})
}

// reachBeneath says whether a pattern names something beneath the key.
func (ps keyPatterns) reachBeneath(key []string) bool {
	return slices.ContainsFunc(ps, func(p keyPattern) bool { return len(p.parts) > len(key) && p.agrees(key) })
}

// openRegular opens a file only if it has the same content for every reader. It never waits, as for a named pipe.
func openRegular(path string) (*os.File, error) {
	if variesByProcess(path) {
		return nil, errors.New("it is a link whose target depends on who reads it")
	}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("it cannot be read: %w", pathErr.Err)
	}
	return file, err
}

func readText(path string) (string, error) {
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if len(data) > maxBytes {
		return "", fmt.Errorf("it is larger than the %d bytes that are checked", maxBytes)
	}
	return string(data), err
}

// digest returns the SHA-256 of a file's content, without what matches rewritten if that is set.
func digest(path string, rewritten *regexp.Regexp) (string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() && !variesByProcess(path) {
		return "empty directory", nil // Of any other directory, the files are found instead.
	}
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, maxBytes))
	if err != nil {
		return "", err
	}
	if rewritten != nil {
		head = rewritten.ReplaceAll(head, nil)
	}
	hash := sha256.New()
	hash.Write(head)
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}
