package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
// with our hooks, to be saved at path: an agent reads only the last such flag.
func (h *Hooks) merge(argv []string, dir, path string) (merged []string, settings string, err error) {
	all, err := parseSettings([]byte(h.Settings))
	if err != nil {
		return nil, "", err
	}
	end := len(argv)
	if i := slices.Index(argv, "--"); i >= 0 {
		end = i
	}
	for i := 0; i < end; i++ {
		value, joined := strings.CutPrefix(argv[i], h.Flag+"=")
		if !joined && argv[i] != h.Flag {
			merged = append(merged, argv[i])
			continue
		}
		if !joined {
			if i++; i == end {
				return nil, "", fmt.Errorf("%s has no value", h.Flag)
			}
			value = argv[i]
		}
		theirs, err := loadSettings(value, dir)
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", h.Flag, err)
		}
		mergeObjects(all, theirs)
	}
	text, err := json.Marshal(all)
	return slices.Concat(merged, []string{h.Flag, path}, argv[end:]), string(text), err
}

// loadSettings reads a flag's value, which is JSON or the path of a file of it.
func loadSettings(value, dir string) (map[string]any, error) {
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

func parseSettings(data []byte) (map[string]any, error) {
	var settings map[string]any
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	decoder.UseNumber()
	if err := decoder.Decode(&settings); err != nil {
		return nil, err
	}
	if settings == nil || decoder.More() {
		return nil, errors.New("not one JSON object")
	}
	return settings, nil
}

// mergeObjects lays over on base. Objects merge, arrays join, and other values are replaced.
func mergeObjects(base, over map[string]any) {
	for key, value := range over {
		switch value := value.(type) {
		case map[string]any:
			if inner, ok := base[key].(map[string]any); ok {
				mergeObjects(inner, value)
				continue
			}
		case []any:
			if inner, ok := base[key].([]any); ok {
				base[key] = append(inner, value...)
				continue
			}
		}
		base[key] = value
	}
}

// overlay returns the value for a variable that the caller sets, and a recipe may too.
// A plain value is the caller's to choose unless the recipe's is needed. A recipe's JSON
// object may carry a permission level, so its keys win over the caller's.
func overlay(callers, recipes string, needed bool) (value string, ok bool) {
	var ours, theirs map[string]json.RawMessage
	if json.Unmarshal([]byte(recipes), &ours) != nil || ours == nil {
		return callers, !needed || callers == recipes
	}
	if json.Unmarshal([]byte(callers), &theirs) != nil {
		return "", false
	}
	for key, value := range theirs {
		if ours[key] == nil {
			ours[key] = value
		}
	}
	text, err := json.Marshal(ours)
	return string(text), err == nil
}

// displaces says whether both values are JSON objects, and the inherited one has a key that the recipe's lacks.
func displaces(recipes, inherited string) bool {
	var ours, theirs map[string]json.RawMessage
	if json.Unmarshal([]byte(recipes), &ours) != nil || json.Unmarshal([]byte(inherited), &theirs) != nil {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(theirs)), func(key string) bool { return ours[key] == nil })
}
