package agent_test

import (
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/agent"
)

func TestTheAnswerIsTheWordsAfterTheLastToolCall(t *testing.T) {
	says := func(text string) string { return `{"type":"message","role":"assistant","content":"` + text + `"}` }
	part := func(text string) string { return `{"type":"text","part":{"text":"` + text + `"}}` }
	const prompt, tool = `{"type":"message","role":"user","content":"Go."}`, `{"type":"tool_use"}`
	const blocked = `{"type":"error","message":"Agent execution blocked: No."}`
	gemini, opencode := agent.Gemini().Events, agent.OpenCode().Events
	for name, test := range map[string]struct {
		events        *agent.Events
		lines         []string
		answer, plain string
	}{
		"in pieces":         {gemini, []string{prompt, says("First."), tool, says("One "), says("two.")}, "One two.\n", ""},
		"none":              {gemini, []string{prompt, says("First."), tool}, "", ""},
		"sent back to work": {gemini, []string{says("Draft."), blocked, says("Final.")}, "Final.\n", ""},
		"refused":           {gemini, []string{prompt, blocked, "A warning."}, "", "A warning.\nAgent execution blocked: No."},
		"no events":         {gemini, []string{"Plain.", "{}"}, "Plain.\n{}", "Plain.\n{}\n"},
		"in steps":          {opencode, []string{part("First."), `{"type":"step_start"}`, part("Done.")}, "Done.\n", ""},
		"failed":            {opencode, []string{part("First."), tool, `{"type":"error","error":{"data":{"message":"Expired."}}}`}, "", "Expired."},
	} {
		output := strings.Join(test.lines, "\n")
		if answer, plain := string(test.events.Answer([]byte(output))), test.events.Plain(output); answer != test.answer || plain != test.plain {
			t.Errorf("%s: got %q and %q, want %q and %q", name, answer, plain, test.answer, test.plain)
		}
	}
}

func TestACallerWhoChoosesTheOutputKeepsIt(t *testing.T) {
	p := agent.Gemini()
	if p.EventsFor(agent.Launch{Args: []string{"--debug"}}) == nil || p.EventsFor(agent.Launch{Args: []string{"--output-format=json"}}) != nil {
		t.Error("events must be asked for unless the caller names a format")
	}
}

func FuzzEvents(f *testing.F) {
	f.Add(`{"type":"text","part":{"text":"Done."}}` + "\n" + `{"type":"error","error":1}`)
	events := agent.OpenCode().Events
	f.Fuzz(func(t *testing.T, output string) {
		events.Plain(output)
		if answer := events.Answer([]byte(output + "\n" + `{"type":"tool_use"}`)); len(answer) > 0 {
			t.Errorf("%q is left after a tool call", answer)
		}
	})
}
