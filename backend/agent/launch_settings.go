package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// needed returns what to merge argv's settings with, or nil if they can stay as they are.
func (h *Hooks) needed(l Launch, argv []string) *Hooks {
	if h == nil || l.Hooks && !l.Headless {
		return h
	}
	others := slices.DeleteFunc(slices.Clone(argv), func(arg string) bool { return strings.HasPrefix(arg+"=", h.Flag+"=") })
	if len(argv)-len(others) < 2 {
		return nil
	}
	// The caller's settings must not displace those of a permission level.
	return &Hooks{Flag: h.Flag, Settings: "{}"}
}

// merge moves every use of the settings flag out of argv and into one JSON text
// with our hooks: an agent reads only the last such flag. It goes between the two parts of argv that are left.
// The settings that are among recipeArgs win over the caller's, wherever they stand.
func (h *Hooks) merge(argv, recipeArgs []string, dir string) (before, after []string, settings string, err error) {
	end := len(argv)
	if i := slices.Index(argv, "--"); i >= 0 {
		end = i
	}
	var callers, recipes []string
	for i := 0; i < end; i++ {
		value, joined := strings.CutPrefix(argv[i], h.Flag+"=")
		if !joined && argv[i] != h.Flag {
			before = append(before, argv[i])
			continue
		}
		if !joined {
			if i++; i == end {
				return nil, nil, "", fmt.Errorf("%s has no value", h.Flag)
			}
			value = argv[i]
		}
		if slices.Contains(recipeArgs, value) {
			recipes = append(recipes, value)
		} else {
			callers = append(callers, value)
		}
	}
	all := &jsonObject{}
	for _, value := range slices.Concat([]string{h.Settings}, callers, recipes) {
		more, err := loadSettings(value, dir)
		if err != nil {
			return nil, nil, "", fmt.Errorf("%s: %w", h.Flag, err)
		}
		all.merge(more)
	}
	return before, argv[end:], all.String(), nil
}

// loadSettings reads a flag's value, which is JSON or the path of a file of it.
func loadSettings(value, dir string) (*jsonObject, error) {
	if strings.HasPrefix(strings.TrimSpace(value), "{") {
		return parseSettings([]byte(value))
	}
	if !filepath.IsAbs(value) {
		value = filepath.Join(dir, value)
	}
	data, err := os.ReadFile(value)
	if err != nil {
		return nil, err
	}
	settings, err := parseSettings(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", value, err)
	}
	return settings, nil
}
