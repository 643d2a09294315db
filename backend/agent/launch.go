package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/gate"
	"github.com/panekit/panekit/internal/statefile"
)

// A Launch holds a caller's choices for one start of an agent. The default
// policy reads it too, to learn what the caller meant to allow.
type Launch struct {
	// Command replaces the profile's. The profile's arguments follow it, and then Args.
	Command []string
	Args    []string
	// Dir is the task's directory. Empty means our own.
	Dir string
	// Env holds the variables that the caller passes on purpose.
	Env map[string]string
	// Inherit is what the caller will give as [backend.Spec.Inherit]. Nil means all of our variables.
	Inherit []string
	// Secrets are masked like the values of variables whose names suggest a secret.
	Secrets []string

	Permission Permission
	// Trust lets the agent load start-up files that can run code, for this launch only.
	Trust         bool
	Model, Effort string
	// Resume is the id of a conversation to continue.
	Resume string
	// Session is the id for a new conversation, if the agent lets us choose one.
	Session string
	// Headless asks for the agent's print mode, with the prompt on stdin.
	Headless bool
	// Hooks asks for the profile's hooks. The pane then needs a status bridge's variables.
	Hooks bool

	// ReportDir is the one folder that ReadOnly and Ask let the agent write to.
	ReportDir string
	// Private is a private directory for the files that the launch needs. They must outlast the agent.
	Private string
	// StateDir is where panekit keeps what outlasts a run. Empty means the default state directory.
	StateDir string
	// Warn, if set, is told of what the launch leaves out or cannot check.
	Warn func(message string)
}

// Check returns the error that Spec would give for options that p cannot honour,
// which matches [backend.ErrInvalid]. It looks at no file, and writes none.
func (p *Profile) Check(l Launch) error {
	recipes, err := p.recipes(l)
	if err == nil {
		_, err = p.env(l, recipes)
	}
	return err
}

// Spec returns the Argv, Dir, Env and Kind that start the agent as l asks, and
// writes the files that they name to l.Private. It fails with [ErrBlocked] if the
// agent would load start-up files that are not trusted.
func (p *Profile) Spec(l Launch) (backend.Spec, error) {
	recipes, err := p.recipes(l)
	if err != nil {
		return backend.Spec{}, err
	}
	admitted, err := p.admit(l)
	if err != nil {
		return backend.Spec{}, err
	}
	recipes = append(l.withAdditions(recipes), admitted...)
	if slices.ContainsFunc(recipes, (*Recipe).usesGate) {
		if err := l.installGate(); err != nil {
			return backend.Spec{}, err
		}
	}
	if l.Private != "" {
		// The agent has a working directory of its own.
		if l.Private, err = filepath.Abs(l.Private); err != nil {
			return backend.Spec{}, err
		}
	}
	spec := backend.Spec{Argv: slices.Clone(p.command(l)), Dir: l.Dir, Kind: p.Kind}
	if spec.Env, err = p.env(l, recipes); err != nil {
		return backend.Spec{}, err
	}
	var recipeArgs []string
	files, fill := map[string]string{}, l.filler()
	for _, r := range recipes {
		if err := p.obstacle(l, r); err != nil {
			return backend.Spec{}, err
		}
		for _, arg := range r.Args {
			recipeArgs = append(recipeArgs, fill(arg))
		}
		for name, text := range r.Files {
			files[filepath.Base(name)] = fill(text)
		}
	}
	spec.Argv = slices.Concat(spec.Argv, recipeArgs, l.Args)
	// What comes before a "--" in the command is a wrapper's, as in "npx -- claude".
	own := 1
	for i, arg := range p.command(l) {
		if arg == "--" {
			own = i + 1
		}
	}
	if hooks := p.Hooks.needed(l, spec.Argv[own:]); hooks != nil {
		const file = "settings.json"
		before, after, settings, err := hooks.merge(spec.Argv[own:], recipeArgs, l.Dir)
		if err != nil {
			return backend.Spec{}, fmt.Errorf("%w: %w", backend.ErrInvalid, err)
		}
		// Other users can read arguments, so settings go there only if there is no place for a file.
		value := settings
		if l.Private != "" {
			value, files[file] = filepath.Join(l.Private, file), settings
		}
		spec.Argv = slices.Concat(spec.Argv[:own], before, []string{hooks.Flag, value}, after)
	}
	for name, text := range files {
		if l.Private == "" {
			return backend.Spec{}, fmt.Errorf("%w: %s needs the file %s for these options; set Launch.Private", backend.ErrInvalid, p.Name, name)
		}
		if err := statefile.Write(filepath.Join(l.Private, name), []byte(text), statefile.Atomic); err != nil {
			return backend.Spec{}, err
		}
	}
	return spec, nil
}

func (p *Profile) command(l Launch) []string {
	if len(l.Command) > 0 {
		return l.Command
	}
	return p.Command
}

// recipes returns those that l calls for, in the order of their arguments.
func (p *Profile) recipes(l Launch) (recipes []*Recipe, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w: %s: %w", backend.ErrInvalid, cmp.Or(p.Name, "the profile"), err)
		}
	}()
	if len(p.command(l)) == 0 {
		return nil, errors.New("no command to run; give one")
	}
	level := cmp.Or(l.Permission, Edits)
	if err := errors.Join(level.validate(), p.check()); err != nil {
		return nil, err
	}
	for _, option := range []struct {
		name, value string
		asked       bool
		recipe      *Recipe
	}{
		{"interactive mode", "", !l.Headless, &p.Interactive},
		{"headless mode", "", l.Headless, p.Headless},
		{"resume option", l.Resume, l.Resume != "", p.Resume},
		{"session option", l.Session, l.Session != "" && l.Resume == "" && p.Session != nil, p.Session},
		{"default keys and display", "", p.Defaults != nil && !l.Headless && (l.Private != "" || len(p.Defaults.Files) == 0), p.Defaults},
		{"settings for every launch", "", p.Always != nil, p.Always},
		{string(level) + " permission level", "", level.isRestricted() && p.Restricted != nil, p.Restricted},
		{string(level) + " permission level", "", level.isRestricted() || len(p.Permission) > 0, p.Permission[level]},
		{"model option", l.Model, l.Model != "", p.Model},
		{"effort option", l.Effort, l.Effort != "", p.Effort},
	} {
		r := option.recipe
		if r != nil && l.Headless && r.Headless != nil {
			r = r.Headless
		}
		switch {
		case !option.asked:
		case r == nil:
			return nil, fmt.Errorf("it has no %s", option.name)
		case r.KeepsModel && l.Model != "":
			return nil, fmt.Errorf("it would ignore the model when given its %s; leave the model out", option.name)
		case strings.HasPrefix(option.value, "-"):
			return nil, fmt.Errorf("the %s %q would be read as a flag", option.name, option.value)
		case len(r.Values) > 0 && !slices.Contains(r.Values, option.value):
			return nil, fmt.Errorf("its %s cannot be %q; use one of %s", option.name, option.value, strings.Join(r.Values, ", "))
		case p.refused(l, r) != "":
			return nil, fmt.Errorf("%s would undo its %s; leave it out", p.refused(l, r), option.name)
		default:
			recipes = append(recipes, r)
		}
	}
	return recipes, nil
}

var placeholder = regexp.MustCompile(`\{(model|effort|session|dir|private|gate|report_dir|report_rel)((?:\|regex|\|json|\|item)*)\}`)

// filler returns a function that fills in a recipe's string. Values are not scanned again.
func (l Launch) filler() func(string) string {
	dir := statefile.RealPath(l.Dir)
	// With no report, grant a folder that does not exist rather than an empty path, which might mean all.
	reportDir := statefile.RealPath(cmp.Or(l.ReportDir, filepath.Join(dir, ".panekit", "none")))
	rel, _ := filepath.Rel(dir, reportDir) // both are absolute
	values := map[string]string{
		"model": l.Model, "effort": l.Effort, "session": cmp.Or(l.Resume, l.Session),
		"dir": dir, "private": l.Private, "report_dir": reportDir, "report_rel": rel,
	}
	return func(template string) string {
		return placeholder.ReplaceAllStringFunc(template, func(found string) string {
			parts := strings.Split(strings.Trim(found, "{}"), "|")
			value := values[parts[0]]
			if parts[0] == "gate" {
				gateDir, _ := l.gateDir() // Spec has failed if there is none
				value = gate.Script(gateDir)
			}
			for _, escape := range parts[1:] {
				switch escape {
				case "regex":
					value = regexp.QuoteMeta(value)
				case "json":
					value = escapeJSON(value)
				}
			}
			return value
		})
	}
}

// escapeJSON escapes no more than it must, so that a pattern can match an agent's own encoding.
func escapeJSON(value string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a string always encodes
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}
