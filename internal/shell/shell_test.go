package shell_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/internal/shell"
	"github.com/panekit/panekit/internal/testshim/shellcases"
)

func TestReadingCommandsPass(t *testing.T) {
	for _, line := range append(shellcases.Reading(),
		``, `rg -n --hidden -g '!vendor' -t go 'func \w+\(' .`, `rg -e -x -- "$pattern"`, `rg --files | head -100`,
		`tree -L 2 -I node_modules`, `jq -r '.scripts | keys[]' package.json`, `file -b a.out`, `xxd -l 64 a.out`,
		`gh pr view 12 --json title,body`, `gh pr diff`, `git log @{u}..`, `git diff --stat=200 origin/main...`,
		`git branch -r --contains HEAD`, `git tag --sort=-creatordate`, `git diff "$(git merge-base "origin/main" HEAD)"`,
		`git -c core.quotepath=false status`, `git stash show -p stash@{0}`, `git submodule status`, `git config --list`,
		`sed -n '10,20p;30,40p' ./*.go`, `sed -E 's/^ +//; /^$/d' f`, `sed -n '/^func new/,/^}/p' f`,
		`awk '/^func /{n++} END{print n/2}' f`, `awk '{ if ($1 > 3) print $2 }' f`,
		`for f in a.go b.go; do sed -n 1,3p $f; done`, `for f in src/*.go; do sed -n 1p "$f"; done`,
		`find . -name '*.go' -exec sed -n 1p {} \;`, `ls | xargs -I{} cat {}`, `bash -c 'ls | wc -l'`, `timeout 5 cat f`,
		`set -euo pipefail; ls`, `ls &>/dev/null`, `[[ -f a && -s a ]]`, `echo $((1 + 2)) "${name%.go}" $?`, "ls \\\n  -l", `/usr/bin/git status`, `cat ~/notes`,
		`git diff $(git merge-base HEAD main 2>/dev/null)`,
		`git diff -w -- "$f"`, `git blame -w -- "$f"`, `git config get user.name`, `git reflog origin/topic`, `git stash list -- "./$f"`,
		`git log origin/$(git branch --show-current)..HEAD`, `git log "tags/$(git describe --tags --abbrev=0)..HEAD"`,
		`b=$(git merge-base HEAD main 2>/dev/null || git merge-base HEAD master); git diff $b`, `git show $(git rev-list -n 3 HEAD | tail -1)`,
		`find "$HOME/go" -name x`, `grep -c $'\r' f`, `gofmt -l .`, `zcat a.gz`, `fd -e go -t f`, `node --version`, `sed 's/[^/]*$//;/new/d' f`,
		`case $x in a) ls;; esac`, `grep -P $'\t' f`, `grep x <<< "$y"`, `echo 'ünï > x' >&2`,
	) {
		if err := shell.Check(line, shell.Reads); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestWritingCommandsAreRefused(t *testing.T) {
	for _, line := range shellcases.Writing() {
		if shell.Check(line, shell.Reads) == nil {
			t.Errorf("%s passed", line)
		}
	}
}

// Each is near to a line that passes. A ref's name may begin with a dash, and the name inside a tag may hold a space.
func TestWhatIsOnlyUsuallyHarmlessIsRefused(t *testing.T) {
	for _, line := range []string{
		`git log $(git describe --tags --abbrev=0)..HEAD`, `git log tags/$(git describe --tags)`, `git log $(git branch --show-current)`,
		`git log "$(git rev-parse --abbrev-ref HEAD)"`, `git log a/$(git branch --show-current && git branch --show-current)`,
		`git show $(git rev-list --boundary a..b)`, `git show $(git rev-list --objects HEAD)`, `git show $(git rev-list $x)`,
		`git show $(git rev-parse --short "$x")`, `git show $(git rev-parse 'a -b')`, `git show $(git merge-base a b 2>&1)`,
		`git show $(git merge-base a b || cat f)`, `git show $(git rev-list HEAD | head -1 f)`, `git show $(git rev-list HEAD | tr a -)`,
		`git stash list -- "$x"`, `ls | xargs git stash list --`, `ls | xargs git blame --`, `git diff -wl -- "$f"`,
		`git reflog drop main`, `git reflog e"$x"`, `git config set a.b c`, `git config get a.b --unset`,
		`find $PWD`, `find "${PWD#/}"`, `PWD=-delete; find "$PWD"`, `sort ${?:+-o} f`,
		`printf %d "$x"`, `printf '%s %d' a 1 b c`, `printf '%s%d' $x 1`, `printf %d "a$?"`, `printf %d "$x$?"`, `printf %d "$(wc -l f)"`,
		`sh -c "uniq \$'-c' f"`, `sh script`, `sed 's/[/]/w f/' f`, `sed 's/[/]/g;w f/' f`, `gofmt -l -w .`, `gofmt -cpuprofile f`,
		`fd -x touch`, `fd -HX touch`, `node --version x.js`, `go version`, `cargo --version`, `yarn --version`, `hostname new`,
	} {
		if shell.Check(line, shell.Reads) == nil {
			t.Errorf("%s passed", line)
		}
	}
}

func TestARefusalSaysWhatToChange(t *testing.T) {
	for line, want := range map[string]string{
		`npm test`:                           "`npm` is not a known reading command",
		`./cat f`:                            "`./cat` is not",
		`ls > out`:                           "redirection to `out`",
		`ls > /dev/null$x`:                   "redirection",
		`ls 'open`:                           "does not parse",
		"cat <<'A'\ntext":                    "not closed",
		"ls\r":                               "control character",
		"l\\\ns":                             "backslash joins",
		strings.Repeat("ls;", 20000):         "longer than",
		`ls &>/dev/null touch f`:             "shell syntax",
		`[[ a || touch ]]`:                   "shell syntax",
		`ls &`:                               "shell syntax",
		`ls >(cat)`:                          "shell syntax",
		`echo ${x@P} ${!y}`:                  "shell syntax",
		`echo ${x:=a}`:                       "shell syntax",
		`export A=b`:                         "shell syntax",
		`echo $x[1]`:                         "zsh",
		"echo $(ls # )\n)":                   "comment",
		`PATH=. ls`:                          "`PATH=.` could change",
		`PATH=.; ls`:                         "variable `PATH`",
		`for path in .; do ls; done`:         "variable `path`",
		`read PATH`:                          "variable `PATH`",
		`rg --pre ./run x`:                   "`--pre`",
		`rg -z x`:                            "`-z`",
		`rg x *`:                             "begin a wildcard with ./",
		`grep --filter=go:run x`:             "`--filter",
		`sort --compress-program=x`:          "`--compress-program`",
		`sort -t $x`:                         "several words",
		`tree -o out`:                        "`-o`",
		`tree -P -- -o out`:                  "`-o`",
		`file -C`:                            "`-C`",
		`xxd in out`:                         "second file",
		`uniq ./*`:                           "second file",
		`date 01010000`:                      "set the clock",
		`env touch f`:                        "may not be given",
		`gh pr merge`:                        "only view",
		`gh pr view --web`:                   "`--web`",
		`git fetch`:                          "`fetch`",
		`git $x`:                             "could expand",
		`git log --help`:                     "browser",
		`git diff --ext-diff`:                "`--ext-diff`",
		`git log -n -- --output=f`:           "option",
		`git branch -D old`:                  "`-D`",
		`git reflog expire --all`:            "`reflog`",
		`git config a.b --unset`:             "could write",
		`sort $(git merge-base -h)`:          "could expand",
		`x=a; x=-o; sort $x f`:               "could expand",
		`x=a; read x; sort $x f`:             "could expand",
		`x='a -o'; sort $x f`:                "could expand",
		`bash -c 'false && x=a; sort $x f'`:  "could expand",
		`sed -f script f`:                    "`-f`",
		`sed "$script" f`:                    "could expand",
		`sed 's/[/]/x/w f' f`:                "could write",
		`awk '{ "date" | getline d }'`:       "could write",
		`awk '{ x = a++ / 2; system("b") }'`: "could write",
		`find . -exec sort {} -o f \;`:       "`-o`",
		`find $x`:                            "could expand to an action",
		`ls | xargs -I{} bash -c 'cat {}'`:   "written out",
		`ls | xargs -I cat cat`:              "not a known reading command",
		`printf %n x`:                        "only %s",
		`[ $x = y ]`:                         "put it in quotes",
	} {
		if err := shell.Check(line, shell.Reads); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", line, err, want)
		}
	}
}

func TestTheJudgeSeesEveryCommandWithItsQuotesRemoved(t *testing.T) {
	var got []string
	err := shell.Check(`cd "a b" && g'o' te\st ./$(pick <(list)) 2>&1 | tail`, func(words []shell.Word) error {
		var texts []string
		for _, word := range words {
			texts = append(texts, word.Text+map[bool]string{false: "?"}[word.Exact])
		}
		got = append(got, strings.Join(texts, ","))
		return nil
	})
	if diff := cmp.Diff([]string{"cd,a b", "go,test,./?", "pick,?", "list", "tail"}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func FuzzCheck(f *testing.F) {
	for _, line := range append(shellcases.Reading(), shellcases.Writing()...) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if shell.Check(line, shell.Reads) != nil {
			return
		}
		// A line that passes is complete, so it cannot hide the next one.
		if more := line + "\n\ntouch made"; shell.Check(more, shell.Reads) == nil {
			t.Errorf("%q passed", more)
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	lines := shellcases.Reading()
	for i := 0; b.Loop(); i++ {
		if err := shell.Check(lines[i%len(lines)], shell.Reads); err != nil {
			b.Fatal(err)
		}
	}
}
