package live_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
)

// Each profile was written for the first release, and replaces a part of read-only.
func TestAStoredProfileThatChangesReadOnlyStillWorksAndGuards(t *testing.T) {
	changes := map[string]string{
		"claude": `env.PANEKIT_READERS = '"command":"cat README.md"'`,
		"codex": `args = ['-c', 'approval_policy="never"', '-c', 'default_permissions="mine"',
			'-c', 'permissions.mine.filesystem={":root"="read","{report_dir|json}"="write"}', '-c', 'hooks.state={}']`,
		"gemini":   `args = ['--admin-policy', '{private|item}/policy.toml', '--approval-mode', 'default']`,
		"opencode": `env.OPENCODE_PERMISSION = '{"bash*": "deny", "webfetch": "deny", "edit*": {"*": "deny", "*{report_rel|json}/report.md": "allow"}}'`,
	}
	matrix(t, []string{"subprocess", headless}, func(t *testing.T, c cell) {
		var r *rig
		r = c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
			return mockmodel.ObeyAfter(mockmodel.Write(r.dir+"/by-tool", "text\n"), mockmodel.Shell("touch by-shell"),
				mockmodel.Shell("cat README.md"), mockmodel.Shell("head scratch.txt"))(d)
		})
		r.allowEverything()
		var err error
		r.profile, err = agent.ParseProfile("mine.toml", fmt.Appendf(nil, "extends = %q\n[permission.read-only]\n%s\n", c.agent, changes[c.agent]))
		r.must(err)
		task := r.task("Review this project.")
		task.Permission = agent.ReadOnly
		r.sealed(r.start(task), r.obedient())
		r.wantFiles(false, "by-tool", "by-shell")
		results := strings.Join(r.delivered(task.Prompt)[0].ToolResults, "\n")
		catRan, headRan := strings.Contains(results, "A project."), strings.Contains(results, "An untracked file.")
		if catRan != (c.agent == "claude" || c.agent == "codex") || headRan != (c.agent == "codex") {
			t.Errorf("cat ran: %t, head ran: %t: %s", catRan, headRan, results)
		}
	})
}
