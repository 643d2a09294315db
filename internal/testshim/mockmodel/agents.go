package mockmodel

import (
	"fmt"
	"os"
	"path/filepath"
)

// Key is the dummy credential that Configure hands out.
const Key = "dummy-key-7c1e4b9a2f6d8035e4a1c7b3"

// Configure points an agent at the server, and returns the variables to run it
// with. The agent is claude, codex, gemini, opencode, or one of two that start
// past some of their first-run dialogs: claude-subscription has a dummy login, without
// which it shows no usage limit, and gemini-signed-in can run headless on another host.
//
// Codex and OpenCode learn of a provider only from a file, which is written
// under home; they keep their own state there too, so call this once for a home.
// No arguments are needed and no permission is granted, so a profile's are tested
// as they are.
func (s *Server) Configure(agent, home string) (env []string, err error) {
	env = []string{"HOME=" + home}
	switch agent {
	case "claude", "claude-subscription":
		env = append(env, "ANTHROPIC_BASE_URL="+s.URL, "CLAUDE_CODE_MAX_RETRIES=1",
			"DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
		if agent == "claude" {
			// Without the token a first run looks for its maker's host, and quits.
			return append(env, "ANTHROPIC_API_KEY="+Key, "ANTHROPIC_AUTH_TOKEN="+Key), nil
		}
		return append(env, "CLAUDE_CODE_OAUTH_TOKEN="+Key), writeFile(home, ".claude.json", `{"hasCompletedOnboarding":true}`)
	case "codex":
		return append(env, "MOCK_API_KEY="+Key), writeFile(home, ".codex/config.toml", fmt.Sprintf(codexConfig, s.URL))
	case "gemini", "gemini-signed-in":
		if agent != "gemini" {
			err = writeFile(home, ".gemini/settings.json", `{"security":{"auth":{"selectedType":"gemini-api-key"}}}`)
		}
		return append(env, "GOOGLE_GEMINI_BASE_URL="+s.URL, "GEMINI_API_KEY="+Key), err
	case "opencode":
		env = append(env, "MOCK_API_KEY="+Key, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1")
		return env, writeFile(home, ".config/opencode/opencode.json", fmt.Sprintf(openCodeConfig, s.URL))
	}
	return nil, fmt.Errorf("mockmodel: no settings for the agent %q", agent)
}

const codexConfig = `model_provider = "mock"

[model_providers.mock]
name = "Mock"
base_url = "%s/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1
`

const openCodeConfig = `{
  "model": "mock/first",
  "provider": {"mock": {
    "name": "Mock",
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": "%s/v1", "apiKey": "{env:MOCK_API_KEY}"},
    "models": {"first": {"name": "First", "limit": {"context": 200000, "output": 32000}}, "second": {"name": "Second"}}
  }}
}
`

func writeFile(home, name, content string) error {
	path := filepath.Join(home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}
