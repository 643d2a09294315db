package agent

import (
	"embed"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

// ErrProfile means that a profile is malformed, or that none has the name asked for.
var ErrProfile = errors.New("bad profile")

//go:embed profiles/*.toml profiles/v1/*.toml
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
	// Restricted is what ReadOnly and Ask have in common. It applies before either.
	Restricted *Recipe `toml:"restricted" json:",omitempty"`
	Hooks      *Hooks  `toml:"hooks"`
	// Always applies to every launch, before the permission level. It keeps the
	// agent from ending a turn, or its print mode, with work still running.
	Always *Recipe `toml:"always" json:",omitempty"`
	// Defaults takes back the user's key bindings and display modes for an interactive launch.
	// If it has files, it is left out of a launch with no private directory.
	Defaults *Recipe `toml:"defaults" json:",omitempty"`
	// IdleMessage matches the message with which the agent reports work by OSC 7501
	// although its turn is over, as when only shell jobs are left.
	IdleMessage *regexp.Regexp `toml:"idle_message" json:",omitempty"`
	// Events say how to read the answer from the print mode's JSON, if its plain text will not do.
	Events *Events `toml:"events" json:",omitempty"`
	// OwnProcess matches the command line of a helper that the agent starts as it would a shell job.
	OwnProcess *regexp.Regexp `toml:"own_process" json:",omitempty"`
	// HeadlessFailure matches the output of a print mode that gave up and yet exited 0.
	// Its group named message says why.
	HeadlessFailure *regexp.Regexp `toml:"headless_failure" json:",omitempty"`

	// Interrupt holds the keys that stop a turn.
	Interrupt []backend.Key `toml:"interrupt"`
	// InterruptSubagents holds the keys that stop subagents which run on after the turn.
	InterruptSubagents []backend.Key `toml:"interrupt_subagents" json:",omitempty"`
	// Submit holds keys that submit a prompt even if the user has bound Enter to something else.
	// They are pressed only once Enter has failed to.
	Submit []backend.Key `toml:"submit" json:",omitempty"`
	// Clear holds the keys that empty the input box, for an agent that puts an
	// interrupted prompt back there. They are pressed on no other text.
	Clear []backend.Key `toml:"clear"`
	// KeyVariables names the variables that an API key dialog can be about.
	KeyVariables []string `toml:"key_variables"`
	// Versions says which releases of the agent the profile fits.
	Versions Versions `toml:"versions" json:",omitzero"`

	// Startup describes the files of a project that can make the agent run code.
	Startup Startup `toml:"startup" json:",omitzero"`
	// StartupFiles, RepoFiles and ParentFiles are short forms for start-up files that count whatever they hold.
	// They hold patterns that are sought in the task's directory, up to the root of its git
	// repository if there is one, and in every parent.
	StartupFiles []string `toml:"startup_files"`
	RepoFiles    []string `toml:"repo_files" json:",omitempty"`
	ParentFiles  []string `toml:"parent_files" json:",omitempty"`

	Timing Timing `toml:"timing"`
	// Rules is the file's screen table. Nil means none.
	Rules *screen.ScreenRules `toml:"-"`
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
