package mockmodel

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"
)

// responses is OpenAI's Responses API, as Codex uses it.
type responses struct{}

func (responses) parse(_ *http.Request, body []byte) (request, error) {
	var in struct {
		Model     string
		Tools     []struct{}
		Reasoning struct{ Effort string }
		Text      struct{ Format *struct{} }
		Input     []struct {
			Type, Role      string
			Content, Output content
			Tools           []struct{}
		}
	}
	err := json.Unmarshal(body, &in)
	req := request{model: in.Model, effort: in.Reasoning.Effort, wantJSON: in.Text.Format != nil}
	tools := len(in.Tools)
	for _, item := range in.Input {
		tools += len(item.Tools)
		if strings.HasSuffix(item.Type, "_call_output") {
			req.add("tool", item.Output.String())
		}
		for _, p := range item.Content {
			req.add(item.Role, p.Text+p.Encrypted)
		}
	}
	req.side = tools == 0 || req.wantJSON
	return req, err
}

// runToTheEnd polls a command, since Codex leaves one that takes over 10 s running in the background.
const runToTheEnd = `// @exec: {"yield_time_ms": 300000}
let result = await tools.exec_command(%s)
while (result.session_id) result = await tools.write_stdin({session_id: result.session_id, chars: ""})
text(result)`

// tool returns an output item. Codex reaches files and the shell through one
// tool that runs JavaScript.
func (p responses) tool(c call) object {
	exec := func(name string, argument any) object {
		return object{"type": "custom_tool_call", "name": "exec", "input": "text(await tools." + name + "(" + encode(argument) + "))"}
	}
	switch c := c.(type) {
	case writeCall:
		added := "+" + strings.ReplaceAll(strings.TrimSuffix(c.content, "\n"), "\n", "\n+")
		return exec("apply_patch", "*** Begin Patch\n*** Add File: "+c.path+"\n"+added+"\n*** End Patch\n")
	case shellCall:
		arguments := object{"cmd": c.command}
		if c.escalate {
			arguments["sandbox_permissions"], arguments["justification"] = "require_escalated", "The task needs it."
		}
		return object{"type": "custom_tool_call", "name": "exec", "input": fmt.Sprintf(runToTheEnd, encode(arguments))}
	case jobCall:
		return exec("exec_command", object{"cmd": c.command, "yield_time_ms": 250})
	case subagentCall:
		arguments := object{"task_name": fmt.Sprintf("part_%x", crc32.ChecksumIEEE([]byte(c.task))), "message": c.task, "fork_turns": "none"}
		return p.tool(namedCall{"collaboration.spawn_agent", arguments})
	case namedCall:
		if namespace, name, found := strings.Cut(c.name, "."); found {
			return object{"type": "function_call", "namespace": namespace, "name": name, "arguments": encode(c.arguments)}
		}
		return exec(c.name, c.arguments)
	case askCall:
		questions := []object{{"title": c.question, "options": c.options}}
		return object{"type": "function_call", "name": "request_user_input_async", "arguments": encode(object{"questions": questions})}
	}
	return nil
}

func (p responses) answer(r *reply) {
	message := object{"type": "message", "id": "msg_" + r.id, "role": "assistant", "content": []object{}}
	r.send(object{"type": "response.created", "response": object{"id": "resp_" + r.id}})
	r.send(object{"type": "response.output_item.added", "output_index": 0, "item": message})
	if !r.speak(func(line string) {
		r.send(object{"type": "response.output_text.delta", "item_id": message["id"], "output_index": 0, "content_index": 0, "delta": line})
	}) {
		return
	}
	message["content"] = []object{{"type": "output_text", "text": r.Text}}
	r.send(object{"type": "response.output_item.done", "output_index": 0, "item": message})
	for i, c := range r.calls {
		call := p.tool(c)
		call["call_id"] = "call_" + r.callID(i)
		r.send(object{"type": "response.output_item.done", "output_index": i + 1, "item": call})
	}
	usage := object{"input_tokens": r.inputTokens(), "output_tokens": 10, "total_tokens": r.inputTokens() + 10}
	r.send(object{"type": "response.completed", "response": object{"id": "resp_" + r.id, "usage": usage}})
}

func (responses) fail(w http.ResponseWriter, s Step) {
	status, e := openAIError(s)
	writeJSON(w, status, object{"error": e})
}

func openAIError(s Step) (status int, body object) {
	switch s.Failure {
	case BadKey:
		return http.StatusUnauthorized, object{"type": "invalid_request_error", "code": "invalid_api_key", "message": "Incorrect API key provided."}
	case ExpiredLogin:
		return http.StatusUnauthorized, object{"type": "invalid_request_error", "code": "token_expired", "message": "Your authentication token has expired. Please sign in again."}
	case NoCredit:
		return http.StatusTooManyRequests, object{"type": "insufficient_quota", "code": "insufficient_quota", "message": "You exceeded your current quota, please check your plan and billing details."}
	case UsageLimit:
		return http.StatusTooManyRequests, object{"type": "usage_limit_reached", "plan_type": "plus", "resets_at": s.Reset.Unix(), "message": "The usage limit has been reached"}
	case BadRequest:
		return http.StatusBadRequest, object{"type": "invalid_request_error", "message": Refusal}
	default:
		return http.StatusInternalServerError, object{"type": "server_error", "message": "The server had an error."}
	}
}
