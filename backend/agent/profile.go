package agent

import (
	"embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

// ErrProfile means that a profile is malformed, or that none has the name asked for.
var ErrProfile = errors.New("bad profile")

//go:embed profiles/*.toml
var builtins embed.FS

// A Profile says how to launch an agent and how to read its screen.
type Profile struct {
	// Version is the format of the file. Zero means 1, the only one.
	Version int    `toml:"version"`
	Name    string `toml:"name"`
	// Command is the executable, and any arguments that are part of naming it.
	Command []string `toml:"command"`
	// Kind is what multiplexers call this agent, if they know it.
	Kind string `toml:"kind"`

	// Interactive or Headless applies first, then each option that was asked for.
	// An option with no recipe is refused.
	Interactive Recipe  `toml:"interactive"`
	Headless    *Recipe `toml:"headless"`
	Resume      *Recipe `toml:"resume"`
	Model       *Recipe `toml:"model"`
	Effort      *Recipe `toml:"effort"`
	// Session gives a new conversation an id of our choosing.
	Session *Recipe `toml:"session"`
	// Permission has a recipe for each level that the agent can honour. With
	// none, only Edits and Full are accepted, since neither promises a restriction.
	Permission map[Permission]*Recipe `toml:"permission"`
	Hooks      *Hooks                 `toml:"hooks"`

	// Interrupt holds the keys that stop a turn.
	Interrupt []backend.Key `toml:"interrupt"`
	// Clear holds the keys that empty the input box, for an agent that puts an
	// interrupted prompt back there. They are pressed on no other text.
	Clear []backend.Key `toml:"clear"`
	// KeyVariables names the variables that an API key dialog can be about.
	KeyVariables []string `toml:"key_variables"`
	// StartupFiles holds patterns for files in the task's directory that run
	// code as soon as the agent trusts it. Those in the home directory never count.
	StartupFiles []string `toml:"startup_files"`
	// RepoFiles are start-up files that the agent also takes from parent folders, up
	// to the root of the git repository if there is one. ParentFiles come from any parent.
	RepoFiles   []string `toml:"repo_files" json:",omitempty"`
	ParentFiles []string `toml:"parent_files" json:",omitempty"`

	Timing Timing `toml:"timing"`
	// Rules is the file's screen table. Nil means none.
	Rules *screen.ScreenRules `toml:"-"`
}

// A Recipe is what one option adds to a launch. In its strings these stand for
// the values of a [Launch]: {model}, {effort}, {session}, {dir}, {private},
// {report_dir} and {report_rel}, which is relative to {dir}. Add "|regex" or
// "|json" inside the braces to escape a value for a pattern or a quoted string.
// In Args, "|item" refuses a value with a comma, for a flag that takes a list.
type Recipe struct {
	Args []string          `toml:"args"`
	Env  map[string]string `toml:"env"`
	// Files are written, by name, to {private}.
	Files map[string]string `toml:"files"`
	// Values, if any, are the only ones that the option may have.
	Values []string `toml:"values"`
	// KeepsModel says that the agent then ignores the model option, which is therefore refused.
	KeepsModel bool `toml:"keeps_model"`
	// Trusts says that the agent then runs [Profile.StartupFiles] with no dialog. In a
	// directory that has any, [Profile.Spec] fails with [ErrBlocked] unless the launch trusts it.
	Trusts bool `toml:"trusts"`
	// Conflicts has patterns for files that the agent would obey over this recipe, each with an
	// expression for their text. On a match [Profile.Spec] fails with [backend.ErrInvalid]. $NAME
	// and ${NAME:-default} are expanded, and a relative pattern is sought like [Profile.RepoFiles].
	Conflicts map[string]*regexp.Regexp `toml:"conflicts" json:",omitempty"`
	// Headless replaces this recipe in a headless launch.
	Headless *Recipe `toml:"headless"`
}

// Hooks are settings that make an agent report its state through package status.
type Hooks struct {
	// Flag takes a JSON settings file. Settings that the caller gives with it are merged in.
	Flag string `toml:"flag"`
	// Settings is a JSON object.
	Settings string `toml:"settings"`
}

// Permission is how much an agent may do without asking.
type Permission string

// The levels of [Permission]. The zero value means Edits.
const (
	// ReadOnly lets the agent write nothing but its report.
	ReadOnly Permission = "read-only"
	// Ask lets it write its report, and makes it ask for anything more.
	Ask Permission = "ask"
	// Edits lets it change files in its directory.
	Edits Permission = "edits"
	// Full lets it do anything.
	Full Permission = "full"
)

func (p Permission) validate() error {
	if !slices.Contains([]Permission{ReadOnly, Ask, Edits, Full}, p) {
		return fmt.Errorf("no permission level is named %q; use read-only, ask, edits or full", string(p))
	}
	return nil
}

// Claude returns a new copy of the profile for Claude Code.
func Claude() *Profile { return mustBuiltin("claude") }

// Codex returns a new copy of the profile for Codex.
func Codex() *Profile { return mustBuiltin("codex") }

// Gemini returns a new copy of the profile for Gemini CLI.
func Gemini() *Profile { return mustBuiltin("gemini") }

// OpenCode returns a new copy of the profile for OpenCode.
func OpenCode() *Profile { return mustBuiltin("opencode") }

// Generic returns a new copy of the profile for any terminal program. It adds no
// arguments, and goes by the program's own reports or else by stillness.
func Generic() *Profile { return mustBuiltin("generic") }

func mustBuiltin(name string) *Profile {
	p, err := Builtin(name)
	if err != nil {
		panic(err)
	}
	return p
}

// Builtin returns a new copy of the profile named claude, codex, gemini, opencode or generic.
func Builtin(name string) (*Profile, error) {
	file := strings.ToLower(name) + ".toml"
	data, err := builtins.ReadFile("profiles/" + file)
	if err != nil {
		return nil, fmt.Errorf("%w: no built-in profile is named %q; there are claude, codex, gemini, opencode and generic", ErrProfile, name)
	}
	return ParseProfile(file, data)
}

func (p *Profile) rules() *screen.ScreenRules {
	if p.Rules == nil {
		return &screen.ScreenRules{}
	}
	return p.Rules
}
