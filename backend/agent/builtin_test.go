package agent_test

import (
	"errors"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
)

func TestAnOptionThatTheAgentWouldIgnoreIsRefused(t *testing.T) {
	for _, c := range []struct {
		profile *agent.Profile
		launch  agent.Launch
		want    error
	}{
		{agent.Gemini(), agent.Launch{Effort: "high"}, backend.ErrInvalid},
		{agent.OpenCode(), agent.Launch{Effort: "high"}, backend.ErrInvalid},
		{agent.OpenCode(), agent.Launch{Resume: "id", Model: "a/b"}, backend.ErrInvalid},
		{agent.OpenCode(), agent.Launch{Resume: "id", Model: "a/b", Headless: true}, nil},
	} {
		if err := c.profile.Check(c.launch); !errors.Is(err, c.want) {
			t.Errorf("%s with %+v: %v, want %v", c.profile.Name, c.launch, err, c.want)
		}
	}
}
