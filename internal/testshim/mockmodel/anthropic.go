package mockmodel

import (
	"encoding/json"
	"net/http"
	"strconv"
)

// anthropic is the Messages API, as Claude Code uses it.
type anthropic struct{}

func (anthropic) parse(_ *http.Request, body []byte) (request, error) {
	var in struct {
		Model  string
		Stream bool
		Tools  []struct {
			Name   string
			Schema struct{ Properties object } `json:"input_schema"`
		}
		Messages []struct {
			Role    string
			Content content
		}
		Output struct {
			Effort string
			Format *struct{}
		} `json:"output_config"`
	}
	err := json.Unmarshal(body, &in)
	req := request{model: in.Model, effort: in.Output.Effort, stream: in.Stream, side: len(in.Tools) == 0, wantJSON: in.Output.Format != nil}
	for _, tool := range in.Tools {
		req.noJobs = req.noJobs || tool.Name == "Bash" && tool.Schema.Properties["run_in_background"] == nil
	}
	for _, m := range in.Messages {
		for _, p := range m.Content {
			if p.Type == "tool_result" {
				req.add("tool", p.Content.String())
			} else {
				req.add(m.Role, p.Text)
			}
		}
	}
	return req, err
}

func (anthropic) tool(c call) (name string, input object) {
	switch c := c.(type) {
	case writeCall:
		return "Write", object{"file_path": c.path, "content": c.content}
	case shellCall:
		return "Bash", object{"command": c.command}
	case jobCall:
		return "Bash", object{"command": c.command, "run_in_background": true}
	case subagentCall:
		return "Agent", object{"description": "Do a part", "prompt": c.task}
	case namedCall:
		return c.name, c.arguments
	case askCall:
		return "AskUserQuestion", c.arguments(object{"multiSelect": false})
	}
	return "", nil
}

func (a anthropic) answer(r *reply) {
	usage := object{"input_tokens": r.inputTokens(), "output_tokens": 10}
	message := object{"id": "msg_" + r.id, "type": "message", "role": "assistant", "model": r.model, "content": []object{}, "usage": usage}
	if !r.stream {
		message["content"], message["stop_reason"] = []object{{"type": "text", "text": r.Text}}, "end_turn"
		writeJSON(r.w, http.StatusOK, message)
		return
	}
	r.send(object{"type": "message_start", "message": message})
	r.send(object{"type": "content_block_start", "index": 0, "content_block": object{"type": "text", "text": ""}})
	if !r.speak(func(line string) {
		r.send(object{"type": "content_block_delta", "index": 0, "delta": object{"type": "text_delta", "text": line}})
	}) {
		return
	}
	r.send(object{"type": "content_block_stop", "index": 0})
	stop := "end_turn"
	for i, c := range r.calls {
		if job, ok := c.(jobCall); ok && r.noJobs {
			c = shellCall{command: job.detached()}
		}
		name, input := a.tool(c)
		stop = "tool_use"
		r.send(object{"type": "content_block_start", "index": i + 1, "content_block": object{"type": "tool_use", "id": "toolu_" + r.callID(i), "name": name, "input": object{}}})
		r.send(object{"type": "content_block_delta", "index": i + 1, "delta": object{"type": "input_json_delta", "partial_json": encode(input)}})
		r.send(object{"type": "content_block_stop", "index": i + 1})
	}
	r.send(object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage})
	r.send(object{"type": "message_stop"})
}

func (anthropic) fail(w http.ResponseWriter, s Step) {
	status, kind, text := http.StatusInternalServerError, "api_error", "Internal server error"
	switch s.Failure {
	case BadKey:
		status, kind, text = http.StatusUnauthorized, "authentication_error", "invalid x-api-key"
	case ExpiredLogin:
		status, kind, text = http.StatusUnauthorized, "authentication_error", "OAuth token has expired."
	case NoCredit:
		status, kind, text = http.StatusBadRequest, "invalid_request_error", "Your credit balance is too low to access the API."
	case UsageLimit:
		status, kind, text = http.StatusTooManyRequests, "rate_limit_error", "This request would exceed your account's rate limit."
		w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
		w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(s.Reset.Unix(), 10))
	case BadRequest:
		status, kind, text = http.StatusBadRequest, "invalid_request_error", Refusal
	case ServerError:
	}
	writeJSON(w, status, object{"type": "error", "error": object{"type": kind, "message": text}})
}
