package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

func dialogOf(kind screen.Kind, path string) screen.Verdict {
	return screen.Verdict{State: screen.Blocked, Kind: kind, Dialog: &screen.Dialog{Options: []string{"a", "b"}, Choice: 1, Path: path}}
}

func TestTheDefaultPolicyByKind(t *testing.T) {
	t.Setenv("KEY", "inherited-from-us")
	p := &agent.Profile{KeyVariables: []string{"KEY"}}
	full, passed := agent.Launch{Permission: agent.Full}, agent.Launch{Env: map[string]string{"KEY": "k"}}
	for _, test := range []struct {
		kinds   string
		launch  agent.Launch
		proceed bool
		reason  string
	}{
		{"theme notice update offer mcp-server hooks-review", agent.Launch{}, true, ""},
		{"api-key auth-method", passed, true, ""},
		{"api-key auth-method", full, false, "KEY was not passed"},
		{"api-key", agent.Launch{Env: map[string]string{"KEY": ""}}, false, "KEY was not passed"},
		{"bypass-warning", full, true, ""},
		{"bypass-warning", agent.Launch{Trust: true}, false, "not full"},
		{"permission question login menu settings-error", agent.Launch{Permission: agent.Full, Trust: true}, false, ""},
	} {
		for kind := range strings.FieldsSeq(test.kinds) {
			v := dialogOf(screen.Kind(kind), "")
			if d := p.Decide(test.launch, v); d.Proceed != test.proceed || !strings.Contains(d.Reason, test.reason) || d.Option != "" {
				t.Errorf("%s with %+v: got %+v", kind, test.launch, d)
			}
			if v.Dialog.Choice = -1; p.Decide(test.launch, v).Proceed {
				t.Errorf("%s proceeds with no way on", kind)
			}
		}
	}
}

func TestTrustIsOnlyForTheTasksDirectory(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dir, link := mkdir(t, root, "my project"), filepath.Join(root, "a link")
	mkdir(t, root, "myproject")
	mkdir(t, dir, "sub")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	wrapped := func(path string) string { return path[:5] + " " + path[5:] }
	for _, test := range []struct {
		dir, shown string
		want       bool
	}{
		{dir, dir, true}, {dir, dir + "/", true}, {link, dir, true}, {dir, link, true},
		{dir, wrapped(dir), true}, {link, wrapped(dir), true}, {link, wrapped(link), true},
		{dir, "my project", true}, {link, "my project", true}, {dir, "~/my project", true}, {root, "~", true},
		{dir, "", false}, {dir, root, false}, {dir, dir + "/sub", false}, {dir, dir + "2", false}, {dir, "~", false},
		{dir, root + "/myproject", false}, {dir, "/srv/my project", false}, {dir, "project", false},
		{dir, "…/my project", false}, {dir, "./my project", false},
	} {
		l := agent.Launch{Dir: test.dir, Env: map[string]string{"HOME": root}, Trust: true, Permission: agent.Full}
		if d := (&agent.Profile{}).Decide(l, dialogOf(screen.KindTrust, test.shown)); d.Proceed != test.want || d.Proceed != (d.Reason == "") {
			t.Errorf("%q shown for %q: got %+v", test.shown, test.dir, d)
		}
	}
}

func TestStartUpFilesNeedTheCallersTrust(t *testing.T) {
	dir := mkdir(t, t.TempDir(), "odd [name]")
	p, v := &agent.Profile{StartupFiles: []string{".mcp.json", ".tool/*.js"}}, dialogOf(screen.KindTrust, dir)
	write(t, mkdir(t, dir, ".tool"), "notes.md", "")
	if d := p.Decide(agent.Launch{Dir: dir}, v); !d.Proceed {
		t.Errorf("with none: got %+v", d)
	}
	write(t, dir, ".mcp.json", "")
	write(t, dir, ".tool/a.js", "")
	if d := p.Decide(agent.Launch{Dir: dir}, v); d.Proceed || !strings.Contains(d.Reason, ".mcp.json, .tool/a.js") {
		t.Errorf("with two: got %+v", d)
	}
	for _, l := range []agent.Launch{{Dir: dir, Trust: true}, {Dir: dir, Permission: agent.Full}} {
		if d := p.Decide(l, v); !d.Proceed {
			t.Errorf("%+v: got %+v", l, d)
		}
	}
}

type adoptedPane struct{ backend.Pane }

func (adoptedPane) Ref() backend.Ref { return backend.Ref{Adopted: true} }

func TestABaseNameIsNotEnoughInAPersonsPane(t *testing.T) {
	each(t, onScreen, func(s *stage) {
		s.start(bt.Agent{Start: steps(bt.Step{Work: time.Second}, offer("Trust "+filepath.Base(s.opts.Launch.Dir)+"?", "No", "Yes"))})
		s.pane = adoptedPane{s.pane}
		s.resume()
		s.equal(s.becomes(screen.Blocked).Question.Kind, screen.KindTrust)
		s.logged(bt.DialogInput)
	})
}
