package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/tomlfile"
	"github.com/panekit/panekit/screen"
)

// ParseProfile reads a profile of up to 1 MiB of TOML. Errors name the file by
// name, which also names a profile that does not name itself.
//
// A file that says `extends = "claude"` starts from that built-in profile, and
// replaces only the keys and rules that it gives.
func ParseProfile(name string, data []byte) (*Profile, error) {
	var head struct {
		Extends string `toml:"extends"`
		Version int    `toml:"version"`
	}
	if _, err := tomlfile.Decode(name, data, &head, func(string) bool { return false }); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProfile, err)
	}
	if head.Version < 0 || head.Version > 1 {
		return nil, fmt.Errorf("%w: %s is in format version %d; upgrade panekit to read it", ErrProfile, name, head.Version)
	}
	var given map[string]any
	if _, err := tomlfile.Decode(name, data, &given, func(string) bool { return false }); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProfile, err)
	}
	p := &Profile{}
	if head.Extends != "" {
		var err error
		if p, err = baseProfile(head.Extends, given); err != nil {
			return nil, fmt.Errorf("%s: extends: %w", name, err)
		}
	}
	p.Name = strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
	levels := maps.Clone(p.Permission)
	_, err := tomlfile.Decode(name, data, p, func(table string) bool { return table != "screen" && table != "extends" })
	if err == nil {
		p.Rules, err = screen.ParseRules(name, data, p.Rules)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProfile, err)
	}
	for level, base := range levels {
		if r := p.Permission[level]; r != base {
			r.extend(base, table(table(given, "permission"), string(level)))
		}
	}
	p.Startup.dropReplaced(given)
	if err := cmp.Or(checkTables("", given), p.check()); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrProfile, name, err)
	}
	return p, nil
}

// check refuses what would otherwise fail only in the middle of a run.
func (p *Profile) check() error {
	for _, level := range slices.Sorted(maps.Keys(p.Permission)) {
		if err := level.validate(); err != nil {
			return fmt.Errorf("permission.%s: %w", level, err)
		}
	}
	keys := map[string][]backend.Key{"interrupt": p.Interrupt, "interrupt_subagents": p.InterruptSubagents, "submit": p.Submit, "clear": p.Clear}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		for _, key := range keys[name] {
			if err := key.Validate(); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	if err := cmp.Or(p.checkPatterns(), p.Startup.check(), p.Versions.check()); err != nil {
		return err
	}
	if p.Hooks != nil {
		if p.Hooks.Flag == "" {
			return errors.New("hooks.flag is missing")
		}
		if _, err := parseSettings([]byte(p.Hooks.Settings)); err != nil {
			return fmt.Errorf("hooks.settings: %w", err)
		}
	}
	for _, rule := range p.rules().Rules {
		for _, key := range rule.Keys {
			if err := backend.Key(key).Validate(); err != nil {
				return fmt.Errorf("screen.rule.%s.keys: %w", rule.Name, err)
			}
		}
	}
	return p.Timing.check()
}

// checkPatterns refuses a pattern that could match no file, as it would guard nothing.
func (p *Profile) checkPatterns() error {
	var conflicts []string
	recipes := slices.AppendSeq([]*Recipe{&p.Interactive, p.Headless, p.Resume, p.Model, p.Effort, p.Session, p.Restricted, p.Always, p.Defaults}, maps.Values(p.Permission))
	for i := 0; i < len(recipes); i++ {
		if r := recipes[i]; r != nil {
			conflicts = slices.AppendSeq(conflicts, maps.Keys(r.Conflicts))
			recipes = append(recipes, r.Headless, r.Remedy, r.Optional)
		}
	}
	lists := map[string][]string{"startup_files": p.StartupFiles, "repo_files": p.RepoFiles, "parent_files": p.ParentFiles, "conflicts": conflicts}
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		for _, pattern := range lists[key] {
			if _, err := filepath.Match(pattern, ""); err != nil {
				return fmt.Errorf("%s: %q: %w", key, pattern, err)
			}
			if !fs.ValidPath(pattern) && (key != "conflicts" || !filepath.IsAbs(pattern)) {
				return fmt.Errorf(`%s: %q must be a plain path inside the directory, such as ".agent/hooks"`, key, pattern)
			}
		}
	}
	return nil
}

// extend fills in what a file left out of r from base. The decoder does so itself
// for every recipe but a permission level's, which it replaces whole.
func (r *Recipe) extend(base *Recipe, given map[string]any) {
	if r == nil || base == nil {
		return
	}
	if r.Args == nil {
		r.Args = base.Args
	}
	if r.Values == nil {
		r.Values = base.Values
	}
	if field(given, "trusts") == nil {
		r.Trusts = base.Trusts
	}
	r.Env, r.Files, r.Conflicts = overlaid(base.Env, r.Env), overlaid(base.Files, r.Files), overlaid(base.Conflicts, r.Conflicts)
	r.Headless.extend(base.Headless, table(given, "headless"))
	r.Remedy.extend(base.Remedy, table(given, "remedy"))
	r.Optional.extend(base.Optional, table(given, "optional"))
	r.Headless, r.Refuses = cmp.Or(r.Headless, base.Headless), cmp.Or(r.Refuses, base.Refuses)
	r.Remedy, r.Optional = cmp.Or(r.Remedy, base.Remedy), cmp.Or(r.Optional, base.Optional)
}

func overlaid[V any](base, over map[string]V) map[string]V {
	if base == nil {
		return over
	}
	maps.Copy(base, over)
	return base
}

// field returns a table's value for key in any letter case, as the decoder takes it.
func field(table map[string]any, key string) any {
	for name, value := range table {
		if strings.EqualFold(name, key) {
			return value
		}
	}
	return nil
}

func table(parent map[string]any, key string) map[string]any {
	inner, _ := field(parent, key).(map[string]any)
	return inner
}

// checkTables refuses another type where a map is due, which the decoder would pass over in silence.
func checkTables(place string, given map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		inner, isTable := given[key].(map[string]any)
		name := strings.ToLower(key)
		switch freeKeys := name == "env" || name == "files" || name == "conflicts"; {
		case !isTable && (freeKeys || name == "permission"):
			return fmt.Errorf("%s%s must be a table", place, key)
		case isTable && !freeKeys && name != "screen":
			if err := checkTables(place+key+".", inner); err != nil {
				return err
			}
		}
	}
	return nil
}
