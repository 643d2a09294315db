package trust_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/trust"
)

// reasons returns what counts in a file of the given text.
func reasons(t testing.TB, dir string, format trust.Format, text string, restricted bool) string {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, "file"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	rules := trust.Rules{Files: map[string]trust.Rule{"only": {
		Paths: []string{"file"}, Format: format, Servers: "servers",
		Inert: []string{"model", "ui.*", "rules.deny", "rules.allow=Read|Edit"}, Active: []string{"ui.command"}, Grants: []string{"rules.allow"},
	}}}
	files, err := rules.Find(t.Context(), trust.Place{Dir: dir, Restricted: restricted})
	if err != nil {
		t.Fatal(err)
	}
	if len(files) == 0 {
		return ""
	}
	found := files[0].Reasons
	for _, server := range files[0].Servers {
		found = append(found, server.Name)
	}
	return strings.Join(found, ", ")
}

type formatCase struct {
	format     trust.Format
	text, want string
}

func formatCases() []formatCase {
	return []formatCase{
		{trust.JSON, "", ""},
		{trust.JSON, "\ufeff{\r\n // Ours.\r\n \"model\": \"a\", /* b */\r\n} // End.", ""},
		{trust.JSON, `{"hooks": {}, "plugins": [], "env": null}`, ""},
		{trust.JSON, `{"rules": {"deny": ["Bash"], "allow": ["Read", "Edit"]}}`, ""},
		{trust.JSON, `{"rules": {"allow": ["Read", "Bash"]}}`, "rules.allow"},
		{trust.JSON, `{"ui": {"theme": "a", "command": ""}, "new": 1}`, "new, ui.command"},
		{trust.JSON, `{"ui.theme": 1, "Model": 1, "\u0068ooks": 1}`, "Model, hooks, ui.theme"},
		{trust.JSON, `{"servers": {"b": {}, "a": {}}}`, "a, b"},
		{trust.JSON, `{"servers": "other.json"}`, "servers"},
		{trust.JSON, "{// a\r\"hooks\": 1\n}", "line 1 has an unusual line end"},
		{trust.JSON, "\xff\xfe{\x00}\x00", "it is not valid JSON"},
		{trust.JSON, `{"model": "a"} {"hooks": 1}`, "it is not valid JSON"},
		{trust.JSON, `[]`, "it is not a JSON object"},
		{trust.TOML, "\ufeff# Ours.\r\nmodel = 'a'\r\n[ui]\r\ntheme = 'b'\r\n", ""},
		{trust.TOML, "[[hooks.start]]\nrun = 'a'\n[servers.b]\n", "hooks, b"},
		{trust.TOML, "model = 'a'\nkey = hunter2", "line 2 is not valid TOML"},
		{trust.Env, "\ufeff# Ours.\r\n\r\nexport model = a\r\n", ""},
		{trust.Env, "model='a\nNODE_OPTIONS=b'", "NODE_OPTIONS"},
		{trust.Env, "NODE_OPTIONS\n=b", "line 1 is not of the form NAME=value"},
		{trust.Markdown, "# Notes\n\nhooks: a\n", ""},
		{trust.Markdown, "\ufeff---\r\nmodel: Use it when: asked\r\n  hooks: a\r\n---\r\nhooks: a\r\n", ""},
		{trust.Markdown, "---\nmodel: a\n'hooks' :\n  - a\n---\n", "hooks"},
		{trust.Markdown, "---\n{hooks: a}\n---\n", "line 1 of its front matter is not a plain key"},
		{trust.Markdown, "---\nmodel: a\n\"\\x68ooks\": a\n---\n", "line 2 of its front matter is not a plain key"},
		{trust.Markdown, "---\nmodel: a\n\n<example>\nIt's this: b\n\"Quoted\"\n```go\n// c: d\n}\n```\n**Note**\n</example>\n---\n", ""},
		{trust.Markdown, "---\nmodel: a\n<example>\nhooks: b\n</example>\n---\n", "hooks"},
		{trust.Markdown, "---\nmodel: &a {hooks: b}\n<<: *a\n---\n", "line 2 of its front matter is not a plain key"},
		{trust.Markdown, "---\nmodel: &a hooks\n*a : b\n---\n", "line 2 of its front matter is not a plain key"},
		{trust.Markdown, "---\nmodel: a\n? hooks\n: b\n---\n", "line 2 of its front matter is not a plain key"},
		{trust.Markdown, "---js\n{}\n---\n", "its front matter begins on the line of the dashes"},
	}
}

func TestOnlyKeysThatAreNotKnownToBeInertCount(t *testing.T) {
	for _, c := range formatCases() {
		if got := reasons(t, t.TempDir(), c.format, c.text, false); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.format, c.text, got, c.want)
		}
	}
}

func TestAGrantDoesNotCountWhereTheLevelOverridesIt(t *testing.T) {
	if got := reasons(t, t.TempDir(), trust.JSON, `{"rules": {"allow": ["Bash"]}, "hooks": 1}`, true); got != "hooks" {
		t.Errorf("got %q", got)
	}
}

// Whatever follows a key that counts, the file still counts.
func FuzzLaterTextHidesNoKey(f *testing.F) {
	for _, c := range formatCases() {
		f.Add(c.text)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		for format, start := range map[trust.Format]string{trust.TOML: "hooks = 1\n", trust.Env: "hooks=1\n", trust.Markdown: "---\nhooks: 1\n"} {
			if reasons(t, dir, format, start+text, false) == "" {
				t.Errorf("%s %q does not count", format, start+text)
			}
		}
	})
}
