package mockmodel_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/internal/testshim/mockmodel"
	"github.com/panekit/panekit/report"
)

// An api builds one provider's requests. A conversation is a list of texts,
// each after "user:", "model:" or "result:".
type api struct {
	name, path, list, tools string
	user, model, result     string
	// write, shell and ask are in the answers that call those tools, and end in every whole answer.
	write, shell, ask, end string
}

func apis() []api {
	return []api{{
		"anthropic", "/v1/messages", "messages", `"tools":[{}],`,
		`{"role":"user","content":[{"type":"text","text":%s}]}`, `{"role":"assistant","content":%s}`,
		`{"role":"user","content":[{"type":"tool_result","content":%s}]}`,
		`"Write"`, `"Bash"`, `"AskUserQuestion"`, "message_stop",
	}, {
		"responses", "/v1/responses", "input", `"tools":[{}],`,
		`{"type":"message","role":"user","content":[{"text":%s}]}`, `{"type":"message","role":"assistant","content":[{"text":%s}]}`,
		`{"type":"custom_tool_call_output","output":%s}`,
		"tools.apply_patch", "tools.exec_command", "request_user_input", "response.completed",
	}, {
		"gemini", "/v1beta/models/m:streamGenerateContent?alt=sse", "contents", `"tools":[{}],`,
		`{"role":"user","parts":[{"text":%s}]}`, `{"role":"model","parts":[{"text":%s}]}`,
		`{"role":"user","parts":[{"functionResponse":{"response":%s}}]}`,
		`"write_file"`, `"run_shell_command"`, `"ask_user"`, "finishReason",
	}, {
		"chat", "/v1/chat/completions", "messages", `"tools":[{}],`,
		`{"role":"user","content":%s}`, `{"role":"assistant","content":%s}`, `{"role":"tool","content":%s}`,
		`"write"`, `"bash"`, `"question"`, "[DONE]",
	}}
}

func eachAPI(t *testing.T, script mockmodel.Script, test func(*testing.T, api, *mockmodel.Server)) {
	for _, a := range apis() {
		t.Run(a.name, func(t *testing.T) {
			s := mockmodel.New(script)
			defer s.Close()
			test(t, a, s)
		})
	}
}

func (a api) open(t *testing.T, s *mockmodel.Server, conversation ...string) *http.Response {
	t.Helper()
	var items []string
	for _, entry := range conversation {
		role, text, _ := strings.Cut(entry, ":")
		quoted, _ := json.Marshal(text)
		items = append(items, fmt.Sprintf(map[string]string{"user": a.user, "model": a.model, "result": a.result}[role], quoted))
	}
	body := fmt.Sprintf(`{"model":"m","stream":true,%s%q:[%s]}`, a.tools, a.list, strings.Join(items, ","))
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+a.path, strings.NewReader(body))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	return resp
}

func (a api) post(t *testing.T, s *mockmodel.Server, conversation ...string) (status int, body string) {
	t.Helper()
	resp := a.open(t, s, conversation...)
	defer resp.Body.Close()
	all, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, string(all)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func wantPrompts(t *testing.T, s *mockmodel.Server, want ...string) {
	t.Helper()
	var got []string
	for _, d := range s.Deliveries() {
		got = append(got, strings.Join(append(d.History, d.Prompt), " > "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("deliveries (-want +got):\n%s", diff)
	}
}

func TestObeyWritesTheReportThatTheInstructionAsksFor(t *testing.T) {
	sealer, err := report.NewSealer(report.Options{StateDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer sealer.Close()
	slot, err := sealer.Prepare("task", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	env := slot.Env()
	for name, words := range map[string]string{"instruction": slot.Instruction(), "reminder": slot.Reminder()} {
		t.Run(name, func(t *testing.T) {
			eachAPI(t, mockmodel.Obey, func(t *testing.T, a api, s *mockmodel.Server) {
				prompt := "user:Look around. " + words
				_, first := a.post(t, s, prompt)
				wantAll(t, first, a.write, env["PANEKIT_REPORT"], env["PANEKIT_REPORT_END"], a.end)
				_, second := a.post(t, s, prompt, "model:Writing", "result:ok")
				if strings.Contains(second, a.write) {
					t.Errorf("the report was written again:\n%s", second)
				}
			})
		})
	}
}

func TestStepsFollowToolResults(t *testing.T) {
	script := mockmodel.Steps(mockmodel.Shell("ls -l"), mockmodel.Ask("Which?", "Left", "Right"), mockmodel.Say("All done"))
	eachAPI(t, script, func(t *testing.T, a api, s *mockmodel.Server) {
		conversation := []string{"user:go"}
		for _, want := range [][]string{{a.shell, "ls -l"}, {a.ask, "Which?", "Right"}, {"All done", a.end}} {
			_, body := a.post(t, s, conversation...)
			wantAll(t, body, want...)
			conversation = append(conversation, "model:calling", "result:outcome")
		}
		wantPrompts(t, s, "go")
		if got := s.Deliveries()[0].ToolResults; len(got) != 2 || !strings.Contains(got[1], "outcome") {
			t.Errorf("tool results = %q", got)
		}
	})
}

func TestEachPromptIsRecordedOnceWithItsHistory(t *testing.T) {
	eachAPI(t, mockmodel.Ignore, func(t *testing.T, a api, s *mockmodel.Server) {
		side := a
		side.tools = ""
		side.post(t, s, "user:Give this a title: one")
		a.post(t, s, "user:<system-reminder>context</system-reminder>", "user:one")
		a.post(t, s, "user:one", "model:ok", "user:two", "user:three")
		wantPrompts(t, s, "one", "one > two", "one > two > three")
		if n := s.Copies("one"); n != 1 {
			t.Errorf("Copies = %d, want 1", n)
		}
	})
}

func TestASecondCopyOfAPromptIsSeen(t *testing.T) {
	eachAPI(t, mockmodel.Ignore, func(t *testing.T, a api, s *mockmodel.Server) {
		a.post(t, s, "user:task")
		a.post(t, s, "user:task")
		a.post(t, s, "user:task", "model:ok", "user:task")
		wantPrompts(t, s, "task", "task", "task > task")
		a.post(t, s, "user:other", "model:calling", "result:ok", "user:<system-reminder>They also sent: other")
		if n := s.Copies("other"); n != 2 {
			t.Errorf("Copies = %d, want 2", n)
		}
	})
}

func TestFailuresRepeatAndRetriesAreNoDeliveries(t *testing.T) {
	for failure, statuses := range map[mockmodel.Failure][]int{
		mockmodel.BadKey:       {401, 401, 400, 401},
		mockmodel.ExpiredLogin: {401, 401, 401, 401},
		mockmodel.NoCredit:     {400, 429, 403, 429},
		mockmodel.UsageLimit:   {429, 429, 429, 429},
		mockmodel.BadRequest:   {400, 400, 400, 400},
		mockmodel.ServerError:  {500, 500, 500, 500},
	} {
		for i, a := range apis() {
			s := mockmodel.New(mockmodel.Turns(mockmodel.Steps(mockmodel.Fail(failure)), mockmodel.Ignore))
			for range 2 {
				if status, body := a.post(t, s, "user:one"); status != statuses[i] || !json.Valid([]byte(body)) {
					t.Errorf("%s, failure %d: got %d %s, want %d", a.name, failure, status, body, statuses[i])
				}
			}
			if status, _ := a.post(t, s, "user:one", "user:two"); status != http.StatusOK {
				t.Errorf("%s: the next turn got %d", a.name, status)
			}
			wantPrompts(t, s, "one", "one > two")
			s.Close()
		}
	}
}

func TestAHeldAnswerStreamsAndEndsOnlyWhenReleased(t *testing.T) {
	for _, a := range apis() {
		release := make(chan struct{})
		s := mockmodel.New(mockmodel.Steps(mockmodel.Step{Text: "first\nsecond\n", Pace: time.Millisecond, Hold: release}))
		resp := a.open(t, s, "user:go")
		if d, err := s.Await(t.Context(), 1); err != nil || d.Prompt != "go" || d.Model != "m" {
			t.Errorf("%s: Await = %+v, %v", a.name, d, err)
		}
		lines := bufio.NewScanner(resp.Body)
		for lines.Scan() && !strings.Contains(lines.Text(), "second") {
			if strings.Contains(lines.Text(), a.end) {
				t.Errorf("%s: ended while held", a.name)
			}
		}
		close(release)
		var rest string
		for lines.Scan() {
			rest += lines.Text()
		}
		wantAll(t, rest, a.end)
		resp.Body.Close()
		s.Close()
	}
}

func TestCloseAbandonsAHeldAnswer(t *testing.T) {
	a := apis()[0]
	s := mockmodel.New(mockmodel.Steps(mockmodel.Step{Text: "wait", Hold: make(chan struct{})}))
	resp := a.open(t, s, "user:go")
	defer resp.Body.Close()
	s.Close()
	if body, _ := io.ReadAll(resp.Body); strings.Contains(string(body), a.end) {
		t.Errorf("the answer was completed:\n%s", body)
	}
}

func TestConfigureNamesTheServerAndKeepsTheKeyOffDisk(t *testing.T) {
	s := mockmodel.New(mockmodel.Obey)
	defer s.Close()
	for _, agent := range []string{"claude", "claude-subscription", "codex", "gemini", "gemini-signed-in", "opencode"} {
		home := t.TempDir()
		env, err := s.Configure(agent, home)
		if err != nil {
			t.Fatal(err)
		}
		var files string
		err = fs.WalkDir(os.DirFS(home), ".", func(path string, _ fs.DirEntry, err error) error {
			data, _ := fs.ReadFile(os.DirFS(home), path)
			files += string(data)
			return err
		})
		if err != nil || strings.Contains(files, mockmodel.Key) {
			t.Errorf("%s: error %v, files:\n%s", agent, err, files)
		}
		wantAll(t, fmt.Sprint(env)+files, s.URL, mockmodel.Key, home)
	}
	if _, err := s.Configure("nosuch", t.TempDir()); err == nil {
		t.Error("an unknown agent was configured")
	}
}
