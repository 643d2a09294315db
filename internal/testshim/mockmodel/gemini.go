package mockmodel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// gemini is the Generative Language API, as Gemini CLI uses it.
type gemini struct{}

func (gemini) parse(r *http.Request, body []byte) (request, error) {
	var in struct {
		Tools            []struct{ FunctionDeclarations []struct{ Name string } }
		GenerationConfig struct{ ResponseMimeType string }
		Contents         []struct {
			Role  string
			Parts []struct {
				Text             string
				FunctionResponse *struct{ Response json.RawMessage }
			}
		}
	}
	err := json.Unmarshal(body, &in)
	model, method, _ := strings.Cut(r.PathValue("call"), ":")
	req := request{model: model, stream: method == "streamGenerateContent", wantJSON: in.GenerationConfig.ResponseMimeType == "application/json"}
	req.side = len(in.Tools) == 0 || !req.stream
	for _, tools := range in.Tools {
		for _, tool := range tools.FunctionDeclarations {
			req.endsByTool = req.endsByTool || tool.Name == "complete_task"
		}
	}
	for _, c := range in.Contents {
		for _, p := range c.Parts {
			if strings.HasPrefix(p.Text, "\n--- Content from referenced files") {
				c.Role = "attachment" // the parts that follow are files that the prompt names
			}
			if p.FunctionResponse != nil {
				req.add("tool", string(p.FunctionResponse.Response))
			} else {
				req.add(c.Role, p.Text)
			}
		}
	}
	return req, err
}

func (gemini) tool(c call) (name string, args object) {
	switch c := c.(type) {
	case writeCall:
		return "write_file", object{"file_path": c.path, "content": c.content}
	case shellCall:
		return "run_shell_command", object{"command": c.command}
	case jobCall:
		return "run_shell_command", object{"command": c.command, "is_background": true}
	case subagentCall:
		return "invoke_agent", object{"agent_name": "generalist", "prompt": c.task}
	case namedCall:
		return c.name, c.arguments
	case askCall:
		return "ask_user", c.arguments(object{"type": "choice"})
	}
	return "", nil
}

func (g gemini) answer(r *reply) {
	response := func(part object, last bool) object {
		candidate := object{"index": 0, "content": object{"role": "model", "parts": []object{part}}}
		if last {
			candidate["finishReason"] = "STOP"
		}
		usage := object{"promptTokenCount": r.inputTokens(), "candidatesTokenCount": 10, "totalTokenCount": r.inputTokens() + 10}
		return object{"responseId": r.id, "candidates": []object{candidate}, "usageMetadata": usage}
	}
	if !r.stream {
		writeJSON(r.w, http.StatusOK, response(object{"text": r.Text}, true))
		return
	}
	if !r.speak(func(line string) { r.send(response(object{"text": line}, false)) }) {
		return
	}
	if len(r.calls) == 0 && r.endsByTool {
		r.calls = []call{namedCall{"complete_task", object{"result": object{"response": r.Text}}}}
	}
	if len(r.calls) == 0 {
		r.send(response(object{"text": ""}, true))
	}
	for i, c := range r.calls {
		name, args := g.tool(c)
		r.send(response(object{"functionCall": object{"id": r.callID(i), "name": name, "args": args}}, i == len(r.calls)-1))
	}
}

func (gemini) fail(w http.ResponseWriter, s Step) {
	const rpc = "type.googleapis.com/google.rpc."
	code, status, text := http.StatusInternalServerError, "INTERNAL", "An internal error has occurred."
	details := []object{}
	switch s.Failure {
	case BadKey:
		code, status, text = http.StatusBadRequest, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."
	case ExpiredLogin:
		code, status, text = http.StatusUnauthorized, "UNAUTHENTICATED", "Request had invalid authentication credentials."
	case NoCredit:
		code, status, text = http.StatusForbidden, "PERMISSION_DENIED", "This API method requires billing to be enabled."
	case UsageLimit:
		code, status, text = http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "You exceeded your current quota."
		details = append(details, object{"@type": rpc + "RetryInfo", "retryDelay": fmt.Sprintf("%.0fs", time.Until(s.Reset).Seconds())})
	case BadRequest:
		code, status, text = http.StatusBadRequest, "FAILED_PRECONDITION", Refusal
	case ServerError:
	}
	writeJSON(w, code, object{"error": object{"code": code, "status": status, "message": text, "details": details}})
}
