package shell

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// plainReaders have no option or operand that writes or runs a program, in their GNU or BSD forms.
const plainReaders = `: b2sum basename cat cd cksum cmp column comm cut df diff dirname du echo expand expr false fold head
	hexdump id join jq ls md5 md5sum nl nproc od paste printenv ps pwd readlink realpath rev seq sha1sum sha256sum sha512sum
	shasum sleep stat strings tac tail tr true type uname unexpand wc which whoami`

// versionPrinters print their version without reading the project. go, cargo, npm and their
// kin are left out, as a project can name the toolchain that they fetch and run.
const versionPrinters = "bash cc clang cmake curl find gcc gh make node perl python python3 ruby sed tar zsh"

// Reads is the [Judge] that accepts a command only if it cannot change a file or run a program that could.
func Reads(words []Word) error {
	name := words[0].Text
	if dir, base := path.Split(name); dir == "/bin/" || dir == "/usr/bin/" {
		name = base
	}
	if words[0].Exact && listed(plainReaders, name) {
		return nil
	}
	if words[0].Exact && listed(versionPrinters, name) && len(words) == 2 && words[1].is("--version") {
		return nil
	}
	check := checkFor(name)
	if !words[0].Exact || check == nil {
		return fmt.Errorf("%s is not a known reading command, such as cat, ls, grep, rg, find, sed -n, awk, jq, git log or git diff", brief(words[0].source))
	}
	if err := check(words[1:]); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// checkFor returns the check of a command's arguments, or nil if it is no reader.
func checkFor(name string) func(args []Word) error {
	switch name {
	case "git":
		return checkGit
	case "gh":
		return checkGitHub
	case "sed":
		return checkSed
	case "awk", "gawk", "mawk":
		return checkAwk
	case "find":
		return checkFind
	case "xargs":
		return checkXargs
	case "timeout":
		return checkTimeout
	case "command":
		return checkCommand
	case "bash":
		return checkBash
	case "sh":
		return checkSh
	case "[", "test":
		return checkTest
	case "printf":
		return checkPrintf
	case "read":
		return checkRead
	case "set":
		return onlyWords("-e -u -x -eu -o -eo -uo -euo +e pipefail")
	case "break", "continue", "exit":
		return onlyWords("0 1 2")
	case "env", "hostname":
		return onlyWords("")
	case "grep", "egrep", "fgrep":
		return checkGrep
	case "date":
		return checkDate
	case "uniq":
		return oneInput(optionSet{short: "cdDiuzf:s:w:", long: "count ignore-case repeated unique", leading: true})
	case "xxd":
		return checkXxd
	case "base64":
		return oneInput(optionSet{short: "dDw:", long: "decode wrap=", leading: true})
	case "sort":
		return optionSet{short: "bcCdfghiMmnrRsuVzk:t:", long: `check field-separator= general-numeric-sort human-numeric-sort
			ignore-case key= numeric-sort reverse stable unique version-sort zero-terminated`}.check
	case "file":
		return optionSet{short: "bhiIkL", long: "brief dereference mime mime-encoding mime-type"}.check
	case "gofmt":
		return optionSet{short: "dels"}.check
	case "zcat":
		return optionSet{short: "f"}.check
	case "fd", "fdfind":
		return optionSet{short: "01aFgHIiLpsud:E:e:S:t:", long: `absolute-path case-sensitive changed-before= changed-within= color=
			exclude= extension= fixed-strings follow full-path glob hidden ignore-case max-depth= max-results= min-depth= no-ignore
			print0 size= type= unrestricted`}.check
	case "tree":
		return checkTree
	case "rg":
		return optionSet{short: "0abcFHhIiLlNnoPpqSsUuVvwx.A:B:C:d:E:e:f:g:j:M:m:r:T:t:", long: `after-context= before-context= binary
			byte-offset case-sensitive color= column context= count count-matches crlf encoding= file= files files-with-matches
			files-without-match fixed-strings follow glob= heading hidden iglob= ignore-case invert-match json line-number
			line-regexp max-columns= max-columns-preview max-count= max-depth= max-filesize= multiline multiline-dotall
			no-config no-filename no-require-git
			no-heading no-ignore no-ignore-vcs no-line-number no-messages null only-matching passthru pcre2 pretty quiet regexp=
			replace= smart-case sort= sortr= stats text trim type= type-add= type-list type-not= unrestricted version vimgrep
			with-filename word-regexp`}.check
	}
	return nil
}

func onlyWords(allowed string) func([]Word) error {
	return func(args []Word) error {
		for _, arg := range args {
			if !arg.is(strings.Fields(allowed)...) {
				return fmt.Errorf("it may not be given %s", brief(arg.source))
			}
		}
		return nil
	}
}

// oneInput checks a program that writes to its second operand.
func oneInput(options optionSet) func([]Word) error {
	return func(args []Word) error {
		a, err := options.parse(args)
		if err == nil && (len(a.operands) > 1 || len(a.operands) == 1 && a.operands[0].several) {
			return errors.New("it would write to a second file; give one, after the options")
		}
		return err
	}
}

// checkGrep refuses the options with which ugrep, which may stand in for grep, writes or runs a program.
func checkGrep(args []Word) error {
	for _, arg := range args {
		for _, prefix := range []string{"--filter", "--pager", "--view", "--save-config", "--config", "--query"} {
			if strings.HasPrefix(arg.Text, prefix) {
				return unknownOption(arg.Text)
			}
		}
	}
	return nil
}

// checkGitHub accepts the ways in which gh shows a pull request or an issue.
func checkGitHub(args []Word) error {
	if len(args) < 2 || !args[0].is("pr", "issue") || !args[1].is("view", "diff", "list", "checks", "status") {
		return errors.New("only view, diff, list, checks and status of a pr or an issue are known to only read")
	}
	return optionSet{short: "cL:q:R:s:", long: "author= base= color= comments head= jq= json= label= limit= name-only patch repo= search= state="}.check(args[2:])
}

func checkDate(args []Word) error {
	a, err := optionSet{short: "uRI::r:", long: "date= iso-8601 utc"}.parse(args)
	for _, operand := range a.operands {
		if !strings.HasPrefix(operand.Text, "+") || operand.several {
			return fmt.Errorf("%s could set the clock", brief(operand.source))
		}
	}
	return err
}

// checkTree judges a value as a word of its own, as tree has no attached values. So -- may be a value too.
func checkTree(args []Word) error {
	args = slices.DeleteFunc(slices.Clone(args), func(arg Word) bool { return arg.is("--") })
	return optionSet{short: "aCdDfFhinpsILP", long: "charset dirsfirst du filelimit gitignore noreport prune"}.check(args)
}

// checkXxd takes no joined options, as xxd reads only the first letter of a word.
func checkXxd(args []Word) error {
	for _, arg := range args {
		if arg.dashed && !arg.is("-b", "-p", "-c", "-g", "-l", "-s") {
			return unknownOption(arg.source)
		}
	}
	return oneInput(optionSet{short: "bpc:g:l:s:", leading: true})(args)
}
