package agent_test

import (
	"testing"

	"github.com/panekit/panekit/backend/agent"
)

func TestFailureReadsTheAgentsWords(t *testing.T) {
	failed, login, limited := [3]string{"failed"}, [3]string{"failed", "login"}, [3]string{"limited"}
	for message, want := range map[string][3]string{
		"Overloaded":                                     failed,
		"401 Unauthorized":                               login,
		"Error: Unauthorized":                            login,
		"Invalid API key · Please run /login":            login,
		"Failed to authenticate. API Error: 401 no":      login,
		"ERROR: unexpected status 401 Unauthorized: no":  login,
		`{"error":{"code":401,"message":"no"}}`:          login,
		"API key not valid. Please pass a valid one.":    login,
		"Quota exceeded":                                 limited,
		"Credit balance is too low":                      limited,
		"exceeded retry limit, last status: 429":         limited,
		`API Error: 429 {"type":"rate_limit_error"}`:     limited,
		"TerminalQuotaError: no\n    at f (cli.js:1:20)": limited,
		"You've hit your limit · resets 7:30pm":          {"limited", "", "7:30pm"},
		"Usage limit. Try again in 2 hours.":             {"limited", "", "in 2 hours"},

		"TypeError: x is undefined\n    at run (/opt/cli.js:429:17)":  failed,
		"TypeError: x is undefined\n    at rateLimited (cli.js:1:2)":  failed,
		"file:///opt/cli.js:401:3":                                    failed,
		"panicked at src/status.rs:429:5":                             failed,
		"if (a) throw Error('usage limit')\n       ^\nTypeError: a":   failed,
		"429 | say('not logged in')\nTypeError: say is no function":   failed,
		"Disk quota exceeded":                                         failed,
		"Error: Quota exceeded (os error 122)":                        failed,
		"EDQUOT: quota exceeded, write":                               failed,
		"Context limit reached":                                       failed,
		"Recursion limit reached":                                     failed,
		"Read 429 files in 401 ms\nKilled":                            failed,
		"Cannot open src/login/page.html":                             failed,
		"MCP server docs failed: 401 Unauthorized\nAPI Error: 500":    failed,
		"user\nAdd a rate limit for unauthorized calls\nERROR: Oops.": failed,
	} {
		if s := agent.Failure(message); [3]string{string(s.State), string(s.Kind), s.Reset} != want || s.Message != message {
			t.Errorf("%q gave %+v, want %q", message, s, want)
		}
	}
}

func TestAPrintModeThatGaveUpIsKnownByItsOutput(t *testing.T) {
	const refusal = "UserPromptSubmit operation blocked by hook:\n[check]: Not today.\n\nOriginal prompt: Go on.\n"
	for _, test := range []struct {
		profile            *agent.Profile
		stdout, tail, want string
	}{
		{agent.Claude(), refusal, "A warning.\n" + refusal, "UserPromptSubmit operation blocked by hook:\n[check]: Not today."},
		{agent.Claude(), "It prints:\n" + refusal, "It prints:\n" + refusal, ""},
		{agent.Codex(), "", "hook: UserPromptSubmit\nhook: UserPromptSubmit Blocked\n", "hook: UserPromptSubmit Blocked"},
		{agent.Gemini(), "", "[WARNING] Agent execution blocked: Not today.\n", "Agent execution blocked: Not today."},
		{agent.Gemini(), "Done.\n", "[WARNING] Agent execution blocked: Run the tests.\nDone.\n", ""},
		{agent.Generic(), refusal, refusal, ""},
	} {
		if s, failed := test.profile.ReadFailure([]byte(test.stdout), test.tail); failed != (test.want != "") || s.Message != test.want {
			t.Errorf("%s: %q gave %q, %t, want %q", test.profile.Name, test.tail, s.Message, failed, test.want)
		}
	}
}
