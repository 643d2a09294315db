package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// keys returns where each key of a batch row goes.
func (s *taskSpec) keys() map[string]any {
	return map[string]any{
		"id": (*rowID)(&s.ID), "agent": &s.Agent, "prompt": &s.Prompt, "prompt_file": &s.PromptFile, "dir": &s.Dir,
		"command": &s.Command, "args": &s.Args, "env": (*rowEnv)(&s.Env),
		"permission": &s.Permission, "trust": &s.Trust, "model": &s.Model, "effort": &s.Effort, "resume": &s.Resume,
		"size": &s.Size, "headless": &s.Headless, "keep": &s.Keep, "retry": &s.Retry,
		"timeout": &s.Timeout, "blocked_timeout": &s.BlockedTimeout, "report_grace": &s.ReportGrace,
	}
}

// parseRow returns spec with the keys of one JSON object laid over it.
func parseRow(text []byte, spec taskSpec) (taskSpec, error) {
	if !utf8.Valid(text) {
		return spec, errors.New("the text is not UTF-8; save it as UTF-8")
	}
	const shape = "each line must be one whole JSON object"
	if !bytes.HasPrefix(text, []byte("{")) {
		return spec, errors.New(shape)
	}
	if err := json.Unmarshal(text, &struct{}{}); err != nil {
		if bytes.ContainsRune(text, '\r') {
			return spec, errors.New("a line ends with a carriage return alone; save the file with LF or CRLF line ends")
		}
		return spec, fmt.Errorf("%w; %s", err, shape)
	}
	spec.Command = slices.Clone(spec.Command) // decoding would write over the default
	keys, seen := spec.keys(), map[string]bool{}
	// The text is well formed, so only its values can be wrong. Decoding it whole would hide a repeated key.
	decoder := json.NewDecoder(bytes.NewReader(text))
	for _, _ = decoder.Token(); decoder.More(); {
		var value json.RawMessage
		written, _ := decoder.Token()
		_ = decoder.Decode(&value)
		key := strings.ReplaceAll(strings.ToLower(written.(string)), "-", "_")
		switch {
		case keys[key] == nil:
			return spec, fmt.Errorf("no key is named %.40q; use %s", written, strings.Join(slices.Sorted(maps.Keys(keys)), ", "))
		case seen[key]:
			return spec, fmt.Errorf("%q is given twice", key)
		case string(value) == "null", string(value) == `""`: // an exported table's empty cell keeps the default
		case json.Unmarshal(value, keys[key]) != nil:
			return spec, fmt.Errorf("%q must be %s", key, formOf(keys[key]))
		}
		seen[key] = true
	}
	if spec.PromptFile == "-" {
		return spec, errors.New(`"prompt_file" must name a file; tasks cannot share stdin`)
	}
	return spec, nil
}

func formOf(field any) string {
	switch field.(type) {
	case *bool:
		return "true or false"
	case *[]string:
		return `a list of strings, such as ["my-agent", "--fast"]`
	case *rowEnv:
		return `{"K": "V"} or ["K=V", "K"]`
	case *duration:
		return `a length of time, such as "90s" or "1h30m"`
	}
	return "a string in double quotes"
}

// A rowID is a string, or a number as it was written.
type rowID string

func (id *rowID) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(id))
	}
	return json.Unmarshal(data, (*json.Number)(id))
}

// rowEnv holds K=V and K entries. In JSON they are such a list or an object, and follow those there are.
type rowEnv []string

func (env *rowEnv) UnmarshalJSON(data []byte) error {
	var list []string
	var object map[string]*string
	if json.Unmarshal(data, &object) != nil {
		if err := json.Unmarshal(data, &list); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if object[name] == nil || strings.Contains(name, "=") {
			return errors.New("not a variable")
		}
		list = append(list, name+"="+*object[name])
	}
	*env = slices.Concat(*env, list)
	return nil
}
