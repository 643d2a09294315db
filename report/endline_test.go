package report

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

const testToken = "PANEKIT-END-0123456789abcdef"

// withToken puts the token for each @ in text, and a backtick for each apostrophe.
var withToken = strings.NewReplacer("@", testToken, "'", "`").Replace

var decoratedEndLines = []string{
	"@", "'@'", "'''@'''", "**@**", "_@_", "~~@~~", "**'@'**", `"@"`, "“@”", "@.", "<@>", "[@]", "--- @ ---", "| @ |", "\t@  ",
	"# @", "## @ ##", "> @", "- @", "* '@'", "1. @", "- [x] @", "✅ @",
	"<!-- @ -->", "<!--@-->", "// @", "/* @ */", "% @", "[//]: # (@)", "[comment]: <> (@)",
	"<code>@</code>", `<p align="center"><sub>@</sub></p>`, "@<br/>",
	"'''\n@\n'''", "'''text\n@\n'''", "~~~~\n\n@\n\n~~~~", "<!--\n@\n-->", "/*\n * @\n */", "<pre><code>\n@\n</code></pre>",
	`PANEKIT\-END\-0123456789abcdef`, "PANEKIT‑END‑0123456789abcdef",
}

func TestBodyLacksEveryEndLineAndNothingElse(t *testing.T) {
	for _, c := range []struct {
		name, text, body string
		ended            bool
	}{
		{"a stray closing fence", "a\n@\n'''\n", "a\n", true},
		{"a fence not yet closed", "a\n'''\n@", "a\n", true},
		{"after the body's code block", "'''\ncode\n'''\n@\n", "'''\ncode\n'''\n", true},
		{"inside the body's code block", "'''md\na\n@\n'''\n", "'''md\na\n'''\n", true},
		{"first in a code block that goes on", "'''\n@\ncode\n'''\n@", "'''\ncode\n'''\n", true},
		{"after a rule and a closing tag", "a\n---\n</div>\n@", "a\n---\n</div>\n", true},
		{"twice", "a\n'@'\n@\n", "a\n", true},
		{"carriage returns alone", "a\r@\rb\r@\r", "a\rb\r", true},
		{"named in a sentence", "I end with @ below.\n@\n", "I end with @ below.\n", true},
		{"words follow", "a\n@\nmore\n", "a\nmore\n", false},
		{"a link follows", "a\n@\n<https://example.com>\n", "a\n<https://example.com>\n", false},
		{"after the last words", "All is well. '@'\n", "All is well.\n", false},
		{"in a comment after the last words", "Done <!-- @ -->", "Done", false},
		{"a longer token", "a\n@0\n", "a\n@0\n", false},
		{"another token", "a\nPANEKIT-END-fedcba9876543210\n", "a\nPANEKIT-END-fedcba9876543210\n", false},
	} {
		body, ended := newEndLine(testToken).split([]byte(withToken(c.text)))
		if string(body) != withToken(c.body) || ended != c.ended {
			t.Errorf("%s: got %q, ended %t; want %q, ended %t", c.name, body, ended, withToken(c.body), c.ended)
		}
	}
}

func TestDecoratedEndLinesAnywhereLeaveTheBodyAsItWas(t *testing.T) {
	blocks := []string{"# Title\n", "Words, and 'code'.\n\n", "'''go\nx := 1\n'''\n", "- 世界\n", "~~~\n'''\nquoted\n~~~\n", "<!-- a note -->\n", "1. one\n---\n"}
	random := rand.New(rand.NewPCG(1, 2))
	end := newEndLine(testToken)
	for round := range 3000 {
		var text, want string
		for range 1 + random.IntN(4) {
			if random.IntN(3) == 0 {
				text += decoratedEndLines[random.IntN(len(decoratedEndLines))] + "\n"
			}
			block := blocks[random.IntN(len(blocks))]
			text, want = text+block, want+block
		}
		wantEnded := random.IntN(4) > 0
		if wantEnded {
			text += decoratedEndLines[round%len(decoratedEndLines)] + []string{"", "\n", "\n \n", "\n'''\n"}[random.IntN(4)]
		}
		if random.IntN(2) == 0 {
			text, want = strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(want, "\n", "\r\n")
		}
		if body, ended := end.split([]byte(withToken(text))); string(body) != withToken(want) || ended != wantEnded {
			t.Fatalf("%q gave %q, ended %t", text, body, ended)
		}
	}
}

func FuzzNoEndLineReachesTheBodyAndNoTailMisleads(f *testing.F) {
	for _, line := range decoratedEndLines {
		f.Add("body\u3000\n" + line + "\n")
	}
	f.Add("some @\n\n\uFEFF@\u3000\r\n</p>\nand more")
	end := newEndLine(testToken)
	f.Fuzz(func(t *testing.T, text string) {
		file := []byte(withToken(text[:min(len(text), 200)]))
		body, ended := end.split(file)
		for line := range lines(body) {
			if end.matches(line) {
				t.Errorf("the body of %q has the end line %q", file, line)
			}
		}
		if !bytes.Contains(file, end.random) && (ended || !bytes.Equal(body, file)) {
			t.Errorf("%q has no token, but gave %q, ended %t", file, body, ended)
		}
		for from := range file {
			if ended && end.absentFrom(file[from:]) {
				t.Errorf("%q has ended, but its tail %q says otherwise", file, file[from:])
			}
		}
	})
}
