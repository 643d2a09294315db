package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// gitReaders have no option that writes, or that names a program to run.
const gitReaders = `cat-file check-attr check-ignore cherry count-objects describe for-each-ref ls-files ls-tree merge-base
	name-rev rev-parse show-branch show-ref status version`

// historyOptions are those of log, diff and their kin, which share --output.
func historyOptions() optionSet {
	return optionSet{short: "abcEeFfgiklmNnPpqRrstuvWwz0123456789B::C::M::U::G:I:L:S:", numbers: true, long: `abbrev abbrev-commit
		after= all all-match ancestry-path author= author-date-order before= binary boundary branches cached cc check cherry
		cherry-mark cherry-pick children color color-moved color-words committer= compact-summary count date= date-order decorate
		diff-algorithm= diff-filter= diff-merges= dirstat dst-prefix= email exclude= exit-code extended-regexp find-copies find-copies-harder
		find-renames first-parent fixed-strings follow format full-diff full-history full-index function-context graph grep=
		histogram ignore-all-space ignore-blank-lines ignore-cr-at-eol ignore-rev= ignore-space-at-eol ignore-space-change ignore-submodules
		inter-hunk-context= invert-grep left-only left-right line-porcelain max-count= max-parents merge-base merges min-parents
		minimal name-only name-status no-abbrev no-color no-commit-id no-decorate no-ext-diff no-index no-merges no-notes no-patch
		no-prefix no-renames no-show-signature no-textconv no-walk not notes numbered numstat objects oneline parents patch patch-with-stat patience
		perl-regexp pickaxe-all pickaxe-regex porcelain pretty quiet raw regexp-ignore-case relative relative-date remotes reverse
		right-only root shortstat show-email simplify-by-decoration since= skip= source src-prefix= staged stat stat-width submodule summary
		tags text topo-order unified until= walk-reflogs word-diff word-diff-regex=`}
}

func checkGit(args []Word) error {
	a, err := optionSet{short: "PC:c:", long: "literal-pathspecs no-optional-locks no-pager version", leading: true}.parse(args)
	if err != nil || len(a.operands) == 0 {
		return err
	}
	for _, o := range a.options {
		if o.name == "-c" && !o.value.is("core.quotepath=false", "core.quotePath=false", "core.quotepath=off", "core.pager=cat", "color.ui=always", "color.ui=false", "color.ui=never") {
			return errors.New("-c could name a program to run; leave it out")
		}
	}
	name, args := a.operands[0], a.operands[1:]
	if !name.Exact {
		return fmt.Errorf("%s could be any subcommand; write it out", brief(name.source))
	}
	if slices.ContainsFunc(args, func(arg Word) bool { return arg.is("--help") }) {
		return errors.New("--help could start a browser; use -h")
	}
	return checkSubcommand(name.Text, args)
}

func checkSubcommand(name string, args []Word) error {
	// then reports whether the arguments begin with one of these words.
	then := func(words ...string) bool { return len(args) > 0 && args[0].is(words...) }
	switch {
	case listed(gitReaders, name):
		return nil
	case listed("diff diff-files diff-index diff-tree log rev-list show whatchanged", name):
		return checkHistory(args)
	case name == "blame", name == "annotate":
		return checkBlame(args)
	case name == "range-diff", name == "shortlog":
		return checkEveryWord(args)
	case name == "stash" && then("list", "show"), name == "reflog" && then("show"):
		return checkEveryWord(args[1:])
	case name == "reflog" && !slices.ContainsFunc(args, mayBeReflogAction):
		return checkEveryWord(args)
	case name == "reflog":
		return errors.New("`reflog` could take a name for an action such as expire; use reflog show")
	case name == "worktree" && then("list"), name == "submodule" && then("status"), name == "remote" && then("get-url"):
		return nil
	case name == "remote":
		return onlyWords("-v --verbose")(args)
	case name == "symbolic-ref":
		return checkSymbolicRef(args)
	case name == "branch":
		return checkListing("ailrv", args)
	case name == "tag":
		return checkListing("iln::", args)
	case name == "config":
		return checkConfig(args)
	case name == "grep":
		return optionSet{short: "acEFGHhIiLlnoPpqrvWwzA:B:C:e:f:m:", numbers: true, long: `after-context= all-match and
			before-context= break cached color column context= count exclude-standard extended-regexp files-with-matches
			files-without-match fixed-strings full-name function-context heading ignore-case invert-match line-number max-count=
			max-depth= name-only no-color no-index not only-matching or perl-regexp quiet recurse-submodules show-function text
			untracked word-regexp`}.check(args)
	}
	return fmt.Errorf("%s is not a known way to only read, as log, show, diff, status, blame, grep and merge-base are", brief(name))
}

// mayBeReflogAction allows for the actions that a later git may add, which would be words in lower case.
func mayBeReflogAction(arg Word) bool {
	isWord := strings.Trim(arg.Text, "abcdefghijklmnopqrstuvwxyz-") == ""
	return !arg.dashed && (!arg.Exact || isWord && !arg.is("main", "master", "develop", "trunk"))
}

// checkHistory allows for a letter that takes a value in one subcommand and none in another.
// So it does not trust a -- that follows such a letter to end the options.
func checkHistory(args []Word) error {
	for i := 1; i < len(args); i++ {
		if args[i].is("--") && mayTakeValue(args[i-1]) {
			args = slices.Delete(slices.Clone(args), i, i+1)
			i--
		}
	}
	return historyOptions().check(args)
}

// checkEveryWord judges a subcommand that passes its arguments on to another, and may drop the -- on the way.
func checkEveryWord(args []Word) error {
	end := slices.IndexFunc(args, func(arg Word) bool { return arg.is("--") })
	if end < 0 {
		return checkHistory(args)
	}
	for _, arg := range args[end+1:] {
		if arg.dashed {
			return fmt.Errorf("%s could be read as an option here, even after --; begin a path with ./", brief(arg.source))
		}
	}
	return checkHistory(args)
}

// checkBlame trusts a -- before the last word only. A second word after it is read as a revision or an option.
func checkBlame(args []Word) error {
	end := slices.IndexFunc(args, func(arg Word) bool { return arg.is("--") })
	if end == len(args)-2 && !args[end+1].several {
		return checkHistory(args)
	}
	return checkEveryWord(args)
}

// mayTakeValue says that a word is an option with a letter that is not known to stand alone in every subcommand.
func mayTakeValue(word Word) bool {
	letters, isOption := strings.CutPrefix(word.Text, "-")
	return isOption && !strings.HasPrefix(letters, "-") && (!word.Exact || strings.Trim(letters, "bpRsUuWwz0123456789") != "")
}

// checkListing judges branch and tag, for which an operand is a name to create unless they are listing.
func checkListing(short string, args []Word) error {
	const lists = "-l --list --contains --no-contains --merged --no-merged --points-at"
	a, err := optionSet{short: short, long: `all color column contains format= ignore-case list merged no-abbrev no-color no-column
		no-contains no-merged points-at= remotes show-current sort= verbose`}.parse(args)
	if err != nil {
		return err
	}
	// The options with an optional value would take -- as that.
	if slices.ContainsFunc(args, func(arg Word) bool { return arg.is("--") }) || len(a.operands) > 0 && !a.has(lists) {
		return errors.New("a name would be created; use --list to match names")
	}
	return nil
}

func checkSymbolicRef(args []Word) error {
	a, err := optionSet{short: "q", long: "quiet short"}.parse(args)
	if err == nil && (len(a.operands) != 1 || a.operands[0].several) {
		return errors.New("symbolic-ref with two names would write")
	}
	return err
}

func checkConfig(args []Word) error {
	a, err := optionSet{
		short: "lz", long: "bool get get-all get-regexp global list local name-only null show-origin show-scope system", leading: true,
	}.parse(args)
	if err != nil {
		return err
	}
	isOneKey := len(a.operands) == 1 && a.operands[0].Exact && strings.Contains(a.operands[0].Text, ".")
	// To a git that does not have these two actions, they are keys with no section, which it refuses.
	isAction := len(a.operands) > 0 && a.operands[0].is("get", "list")
	hasOptionLater := slices.ContainsFunc(a.operands, func(arg Word) bool { return arg.dashed })
	if hasOptionLater || !isOneKey && !isAction && !a.has("-l --list --get --get-all --get-regexp") {
		return errors.New("config could write; use --get or --list, before the key")
	}
	return nil
}
