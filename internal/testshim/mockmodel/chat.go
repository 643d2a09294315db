package mockmodel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// chat is the chat completions API, as OpenCode uses it.
type chat struct{}

func (chat) parse(_ *http.Request, body []byte) (request, error) {
	var in struct {
		Model    string
		Effort   string `json:"reasoning_effort"`
		Tools    []struct{}
		Messages []struct {
			Role    string
			Content content
		}
	}
	err := json.Unmarshal(body, &in)
	req := request{model: in.Model, effort: in.Effort, side: len(in.Tools) == 0}
	for _, m := range in.Messages {
		req.add(m.Role, m.Content.String())
	}
	return req, err
}

func (chat) tool(c call) (name string, arguments object) {
	switch c := c.(type) {
	case writeCall:
		return "write", object{"filePath": c.path, "content": c.content}
	case shellCall:
		return "bash", object{"command": c.command}
	case jobCall:
		// OpenCode's shell tool has no option for it.
		return "bash", object{"command": c.detached()}
	case subagentCall:
		return "task", object{"description": "Do a part", "prompt": c.task, "subagent_type": "general"}
	case namedCall:
		return c.name, c.arguments
	case askCall:
		return "question", c.arguments(object{})
	}
	return "", nil
}

func (c chat) answer(r *reply) {
	chunk := func(delta object, finish any) {
		r.send(object{
			"id": "chatcmpl-" + r.id, "object": "chat.completion.chunk", "model": r.model,
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}},
			"usage":   object{"prompt_tokens": r.inputTokens(), "completion_tokens": 10, "total_tokens": r.inputTokens() + 10},
		})
	}
	chunk(object{"role": "assistant"}, nil)
	if !r.speak(func(line string) { chunk(object{"content": line}, nil) }) {
		return
	}
	finish := "stop"
	for i, call := range r.calls {
		name, arguments := c.tool(call)
		finish = "tool_calls"
		function := object{"name": name, "arguments": encode(arguments)}
		chunk(object{"tool_calls": []object{{"index": i, "id": "call_" + r.callID(i), "type": "function", "function": function}}}, nil)
	}
	chunk(object{}, finish)
	_, _ = fmt.Fprint(r.w, "data: [DONE]\n\n")
}

func (chat) fail(w http.ResponseWriter, s Step) {
	if s.Failure == UsageLimit {
		w.Header().Set("Retry-After", strconv.Itoa(int(time.Until(s.Reset).Seconds())))
	}
	responses{}.fail(w, s)
}
