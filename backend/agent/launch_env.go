package agent

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend"
)

// env returns the variables that the caller passes, with those of the recipes.
//
// A recipe's JSON object is merged over the user's own, whether that is passed or inherited.
// A value with {inherited} is put around the user's own. Any other value that the caller passes wins,
// unless it would undo an option: then it is refused.
func (p *Profile) env(l Launch, recipes []*Recipe) (map[string]string, error) {
	env, fill := map[string]string{}, l.filler()
	maps.Copy(env, l.Env)
	objects := map[string]*jsonObject{}
	for i, r := range recipes {
		for name, template := range r.Env {
			value := fill(template)
			passed, isPassed := l.Env[name]
			ours, notObject := parseSettings([]byte(value))
			switch before, after, extends := strings.Cut(template, "{inherited}"); {
			case extends:
				env[name] = strings.TrimSpace(fill(before) + l.variable(name) + fill(after))
			case notObject == nil:
				if objects[name] == nil {
					var err error
					if objects[name], err = l.objectIn(name); err != nil {
						return nil, fmt.Errorf("%w: %s cannot be set to anything but a JSON object, as %s needs to add to it: %w", backend.ErrInvalid, name, p.Name, err)
					}
				}
				objects[name].merge(ours)
				env[name] = objects[name].String()
			case !isPassed:
				env[name] = value
			case passed != value && i > 0: // The first recipe is the mode's, whose values are only defaults.
				return nil, fmt.Errorf("%w: %s cannot be set, as %s needs it for the options asked for", backend.ErrInvalid, name, p.Name)
			}
		}
	}
	return env, nil
}

// variable returns the value that the agent would have for name if no recipe set it.
func (l Launch) variable(name string) string {
	value, isPassed := l.Env[name]
	if !isPassed && (l.Inherit == nil || slices.Contains(l.Inherit, name)) {
		return os.Getenv(name)
	}
	return value
}

// objectIn returns the user's own settings in a variable.
func (l Launch) objectIn(name string) (*jsonObject, error) {
	text := l.variable(name)
	if strings.TrimSpace(text) == "" {
		return &jsonObject{}, nil
	}
	return parseSettings([]byte(text))
}
