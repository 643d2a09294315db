package shell_test

import (
	"strings"
	"testing"

	"github.com/panekit/panekit/internal/shell"
)

// Each line that passes is run, with a stash and a changed file for it to show.
func TestGitTakesNoOptionAfterADoubleDashThatTheJudgeTrusts(t *testing.T) {
	r := newRepository(t)
	if out, _, err := r.run("git stash -q && git stash apply -q"); err != nil {
		t.Fatal(err, out)
	}
	r.before = r.contents()
	const subcommands = `annotate,blame,branch,cat-file,check-attr,check-ignore,cherry,config,count-objects,describe,diff,diff --no-index,
		diff -w,diff-files,diff-index,diff-tree,for-each-ref,grep,log,log --follow,log -p,ls-files,ls-tree,merge-base,name-rev,range-diff,
		reflog,reflog show,remote get-url,rev-list,rev-parse,shortlog,show,show-branch,show-ref,stash list,stash show,status,
		submodule status,symbolic-ref,tag,version,whatchanged,worktree list`
	for subcommand := range strings.SplitSeq(subcommands, ",") {
		var passed []string
		for _, form := range []string{
			"git % -- @", "git % -- notes.txt @", "git % -- @ notes.txt", "git % HEAD -- @", "git % -- -- @",
			"git % -- notes.txt /dev/null @", "echo notes.txt @ | xargs git % --", "echo @ | xargs git % --",
		} {
			line := strings.NewReplacer("%", strings.TrimSpace(subcommand), "@", "--output=made").Replace(form)
			if shell.Check(line, shell.Reads) == nil {
				passed = append(passed, line)
			}
		}
		if _, changed, _ := r.run(strings.Join(passed, "\n")); changed {
			t.Fatalf("one of these passed and wrote:\n%s", strings.Join(passed, "\n"))
		}
	}
}
