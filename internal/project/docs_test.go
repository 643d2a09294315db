package project

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/screen"
)

// files returns the text of each file in the repository with that extension, by path.
func files(t *testing.T, ext string) map[string]string {
	t.Helper()
	root, texts := os.DirFS("../.."), map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if err == nil && path.Ext(name) == ext {
			var data []byte
			data, err = fs.ReadFile(root, name)
			texts[name] = string(data)
		}
		return err
	})
	if err != nil || len(texts) == 0 {
		t.Fatalf("no %s files: %v", ext, err)
	}
	return texts
}

func blocks(page, language string) (code []string) {
	for _, found := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		code = append(code, found[1])
	}
	return code
}

func TestGoCodeInTheDocsIsFromProgramsThatRun(t *testing.T) {
	flow := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var examples strings.Builder
	for name, text := range files(t, ".go") {
		if strings.HasPrefix(name, "examples/") || path.Base(name) == "example_test.go" {
			examples.WriteString(flow(text))
		}
	}
	for name, page := range files(t, ".md") {
		for _, code := range blocks(page, "go") {
			if !strings.Contains(examples.String(), flow(code)) {
				t.Errorf("%s has code that is in no example:\n%s", name, code)
			}
		}
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for name, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(page, -1) {
			target := name
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(link[2], "-", "[ -]") + `$`)
			if _, err := os.Stat("../../" + target); err != nil || link[2] != "" && !heading.MatchString(pages[target]) {
				t.Errorf("%s: %s leads nowhere", name, link[0])
			}
		}
	}
}

func TestTheProfileInTheDocsAnswersItsDialog(t *testing.T) {
	page := files(t, ".md")["docs/adding-an-agent.md"]
	p, err := agent.ParseProfile("mine.toml", []byte(blocks(page, "toml")[0]))
	if err != nil {
		t.Fatal(err)
	}
	v := p.Rules.Classify(screen.FromText(blocks(page, "text")[0]))
	if decision := p.Decide(agent.Launch{Dir: "/home/me/project"}, v); !decision.Proceed {
		t.Fatalf("%+v gets %+v", v, decision)
	}
	got := "rule: " + v.Rule + "\nkeys: " + strings.Join(v.Dialog.KeysTo(v.Dialog.Choice), " ") + "\n"
	if shown := blocks(page, "console")[0]; !strings.HasSuffix(shown, got) {
		t.Errorf("the page shows\n%s\nand the profile gives\n%s", shown, got)
	}
}
