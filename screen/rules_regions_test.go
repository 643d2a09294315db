package screen_test

import (
	"testing"

	"github.com/panekit/panekit/screen"
)

const regionRules = `
[screen]
sidebar = '  v1$'

[screen.input]
top = '^─{10,}'
top_gap = 1
prompt = '^> '
trim = '^(─|mode)'
cover = 'Window +esc'

[screen.rule.failed]
state = "failed"
last = '^(?P<message>┃ no.*)$'

[screen.rule.idle]
state = "ready"
input = ''

[screen.rule.limit]
state = "limited"
dialog = 'Wait or pay'
whole = 'resets (?P<reset>\S+)'

[screen.rule.key]
state = "blocked"
dialog = '(?P<message>Use this key\?)'

[screen.dialog]
top = '^─{10,}'
`

func TestABoxWithNoBorderHoldsBlankRows(t *testing.T) {
	rules := parseRules(t, "[screen.input]\ntop = '^$'\nprompt = '^> '\nrest = '^(  |$)'\nbottom = '^$'", nil)
	for text, want := range map[string]string{
		"\n> one\n\n  two\n\n  footer": "one\n\n  two",
		"\n> one\n  two":               "one\n  two",
		"\n> old\nanswer\n\n  more":    "",
	} {
		got := ""
		if in := rules.Classify(screen.FromText(text)).Input; in != nil {
			got = in.Draft
		}
		if got != want {
			t.Errorf("the draft of %q is %q, want %q", text, got, want)
		}
	}
}

func TestRegionsOfALayout(t *testing.T) {
	rules := parseRules(t, regionRules, nil)
	for name, c := range map[string]struct {
		text   string
		cursor screen.Cursor
		rule   string
		words  string
	}{
		"a row may lie between the top and the box": {text: rule + "mode\n> draft", rule: "idle", words: "draft"},
		"two rows may not":                          {text: rule + "mode\nmode\n> draft"},
		"a sidebar is cut by cells": {
			text: "┃ no 日本     notes\n──────────    more\n> 語          files\n\nfooter        v1",
			rule: "failed", words: "no 日本語",
		},
		"a window hides the box": {text: "Window   esc\n" + rule + "> draft"},
		"a picture of one does not": {
			text: "Window   esc\n" + rule + "> draft", cursor: screen.Cursor{Row: 2, Visible: true}, rule: "idle", words: "draft",
		},
		"whole reaches above the dialog":  {text: "resets 7pm\n" + rule + "Wait or pay", rule: "limit", words: "7pm"},
		"a message replaces the question": {text: rule + "Use this key?\nhunter2", rule: "key", words: "Use this key?Use this key?"},
	} {
		snap := screen.FromText(c.text)
		snap.Cursor = c.cursor
		v := rules.Classify(snap)
		words := v.Message + v.Reset
		if v.Input != nil {
			words += v.Input.Draft
		}
		if v.Dialog != nil {
			words += v.Dialog.Question
		}
		if v.Rule != c.rule || words != c.words {
			t.Errorf("%s: rule %q with %q, want %q with %q", name, v.Rule, words, c.rule, c.words)
		}
	}
}
