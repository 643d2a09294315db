package backendtest

import (
	_ "embed"

	"github.com/panekit/panekit/backend/agent"
)

//go:embed scripted.toml
var profileTOML string

// Profile returns a profile that launches the agent and reads its screen. It takes
// every permission level and option, and passes them on as arguments.
func (a Agent) Profile() *agent.Profile {
	p, err := agent.ParseProfile("scripted.toml", ProfileFile())
	if err != nil {
		panic(err)
	}
	p.Command = a.Argv()
	if a.Plain {
		p.Rules = agent.Generic().Rules
	}
	return p
}

// ProfileFile returns the TOML behind [Agent.Profile], which names no command.
func ProfileFile() []byte { return []byte(profileTOML) }
