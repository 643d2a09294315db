package screen

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/panekit/panekit/internal/tomlfile"
)

// ErrRules means that a file of rules is malformed.
var ErrRules = errors.New("bad screen rules")

// ParseRules reads the screen table of a TOML file, such as an agent's profile.
// Errors name the file by name.
//
// If base is not nil the file extends it: a layout key or a rule replaces the
// one of the same name, and new rules go before base's.
//
//	[screen.input]
//	prompt = '^> '
//
//	[screen.rule.busy]
//	state = "working"
//	footer = 'esc to interrupt'
func ParseRules(name string, data []byte, base *ScreenRules) (*ScreenRules, error) {
	var file struct {
		Screen struct {
			ScreenRules
			Rule map[string]Rule `toml:"rule"`
		} `toml:"screen"`
	}
	rules := &file.Screen.ScreenRules
	if base != nil {
		*rules = base.clone()
	}
	keys, err := tomlfile.Decode(name, data, &file, func(table string) bool { return table == "screen" })
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRules, err)
	}
	var added []Rule
	for _, key := range keys {
		if strings.EqualFold(key[0], "rule") {
			// Other tables are somebody else's, but passing over this one would lose rules in silence.
			return nil, fmt.Errorf("%w: %s: %s is outside the screen table; write screen.%[3]s", ErrRules, name, key)
		}
		if strings.EqualFold(key.String(), "screen.rule") && file.Screen.Rule == nil {
			// The decoder passes over another type where a map is due.
			return nil, fmt.Errorf("%w: %s: %s must be a table of named rules", ErrRules, name, key)
		}
		if len(key) < 3 || !strings.EqualFold(key[0]+"."+key[1], "screen.rule") {
			continue
		}
		rule, fresh := file.Screen.Rule[key[2]]
		if !fresh {
			continue
		}
		delete(file.Screen.Rule, key[2])
		rule.Name = key[2]
		rule.State, rule.Kind = State(strings.ToLower(string(rule.State))), Kind(strings.ToLower(string(rule.Kind)))
		if err := rule.check(); err != nil {
			return nil, fmt.Errorf("%w: %s: %s: %w", ErrRules, name, key[:3], err)
		}
		if i := slices.IndexFunc(rules.Rules, func(r Rule) bool { return r.Name == rule.Name }); i >= 0 {
			rules.Rules[i] = rule
		} else {
			added = append(added, rule)
		}
	}
	rules.Rules = append(added, rules.Rules...)
	return rules, nil
}

// clone returns a copy that can be decoded over: decoding writes through a pattern's pointer.
func (r *ScreenRules) clone() ScreenRules {
	c := *r
	c.Rules = slices.Clone(r.Rules)
	in, d := &c.Input, &c.Dialog
	patterns := []**regexp.Regexp{
		&c.Sidebar, &in.Prompt, &in.Top, &in.Bottom, &in.Rest, &in.Cover, &in.Trim, &in.Entry, &in.Hint, &in.Pasted,
		&d.Top, &d.Buttons, &d.Unmarked,
	}
	for _, match := range []**Match{&c.Jobs, &c.Queued} {
		if *match != nil {
			m := new(**match)
			*match = m
			patterns = append(patterns, &m.Dialog, &m.Whole, &m.Last, &m.Trim, &m.Input, &m.Footer, &m.Bottom, &m.Title)
		}
	}
	for _, p := range patterns {
		if *p != nil {
			*p = new(**p)
		}
	}
	return c
}

func (rule *Rule) check() error {
	switch {
	case !slices.Contains([]State{Starting, Ready, Working, Blocked, Limited, Failed, Unknown}, rule.State):
		return fmt.Errorf("state is %q; use starting, ready, working, blocked, limited, failed or unknown", rule.State)
	case rule.Match == Match{} && rule.State != Starting:
		return errors.New("no pattern; give dialog, whole, last, trim, input, footer, bottom or title")
	case rule.Unless != nil && *rule.Unless == Match{}:
		return errors.New("unless has no pattern")
	case rule.State != Blocked && (rule.Choose != nil || rule.Keys != nil):
		return errors.New(`choose and keys need state = "blocked"`)
	case rule.Choose != nil && rule.Keys != nil:
		return errors.New("give choose or keys, not both")
	}
	return nil
}
