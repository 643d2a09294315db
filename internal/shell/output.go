package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file says what is known of the output of a substitution.

// absolutePath begins with a slash, and may hold anything after it.
func absolutePath() Word { return Word{spaced: true} }

// hashes are lines of which none is an option or holds a space.
func hashes() Word { return Word{several: true} }

// branchName holds no space or wildcard, but it may begin with a dash.
// The output of git describe is not like it: that is the name inside a tag, which may hold anything.
func branchName() Word { return Word{dashed: true} }

func outputOf(s *syntax.CmdSubst) Word {
	if len(s.Stmts) != 1 {
		return anyArguments("")
	}
	return outputOfStatement(s.Stmts[0])
}

func outputOfStatement(stmt *syntax.Stmt) Word {
	if pair, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && len(stmt.Redirs) == 0 {
		return outputOfPair(pair)
	}
	switch words := simpleCommand(stmt); {
	case isOneOf(words, "pwd", "git rev-parse --show-toplevel"):
		return absolutePath()
	case isOneOf(words, "wc -l", "wc -c", "wc -w"):
		return Word{numeric: true, spaced: true} // BSD's wc puts spaces before the number.
	case isOneOf(words, "git branch --show-current", "git rev-parse --abbrev-ref HEAD", "git symbolic-ref --short HEAD"):
		return branchName()
	case len(words) > 2 && words[0].is("git") && printsHashes(words[1], words[2:]):
		return hashes()
	}
	return anyArguments("")
}

func outputOfPair(pair *syntax.BinaryCmd) Word {
	left, right := outputOfStatement(pair.X), outputOfStatement(pair.Y)
	switch {
	case pair.Op == syntax.Pipe && right.numeric:
		return right
	case pair.Op == syntax.Pipe && left == hashes() && isOneOf(simpleCommand(pair.Y), "head -1", "head -n 1", "tail -1", "tail -n 1"),
		pair.Op == syntax.OrStmt && left == hashes() && right == hashes():
		return hashes()
	}
	return anyArguments("")
}

// simpleCommand returns the words of a statement that is one command, and whose error messages stay out of its output.
func simpleCommand(stmt *syntax.Stmt) []Word {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	mayMix := func(r *syntax.Redirect) bool { return r.Op != syntax.RdrIn && r.Word.Lit() != "/dev/null" }
	if !ok || slices.ContainsFunc(stmt.Redirs, mayMix) {
		return nil
	}
	return newWords("", call.Args, nil)
}

func isOneOf(words []Word, commands ...string) bool {
	return slices.ContainsFunc(commands, func(command string) bool {
		return slices.EqualFunc(words, strings.Fields(command), func(word Word, text string) bool { return word.is(text) })
	})
}

// printsHashes says that a subcommand of git has only options that keep other text out of its output.
func printsHashes(subcommand Word, args []Word) bool {
	switch {
	case subcommand.is("merge-base"):
		return optionSet{short: "a", long: "all fork-point octopus"}.check(args) == nil
	case subcommand.is("rev-list"):
		options := optionSet{short: "n:", numbers: true, long: "all first-parent max-count= max-parents merges no-merges reverse"}
		return options.check(args) == nil
	case subcommand.is("rev-parse"):
		// It prints back a word that is not a revision.
		isRevision := func(arg Word) bool { return arg.Exact && !arg.dashed && !arg.spaced }
		return !slices.ContainsFunc(args, func(arg Word) bool { return !isRevision(arg) && !arg.is("--short", "--verify", "--quiet", "-q") })
	}
	return false
}
