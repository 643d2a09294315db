package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A checker visits every node of one command line.
type checker struct {
	line      string
	judge     Judge
	variables map[string]Word
	// substituted says that the nodes are inside $(...), <(...) or backquotes. Older
	// shells find the end of those by counting parentheses, and not by parsing.
	substituted bool
}

func (c checker) check(root syntax.Node) (err error) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if err != nil || node == nil {
			return false
		}
		switch node := node.(type) {
		case *syntax.Redirect:
			if node.Hdoc != nil {
				err = c.checkRedirect(node)
				return false // Only a quoted here-document passes, and its text is not expanded.
			}
		case *syntax.CmdSubst, *syntax.ProcSubst:
			if !c.substituted {
				inner := c
				inner.substituted = true
				err = inner.check(node)
				return false
			}
		}
		err = c.checkNode(node)
		return err == nil
	})
	return err
}

// checkNode judges a node itself, and leaves its children to the walk.
func (c checker) checkNode(node syntax.Node) error {
	ok := false
	switch node := node.(type) {
	case *syntax.File, *syntax.BinaryCmd, *syntax.Block, *syntax.Subshell, *syntax.IfClause, *syntax.WhileClause,
		*syntax.TimeClause, *syntax.CaseItem, *syntax.ParenTest, *syntax.Assign, *syntax.Lit,
		*syntax.BinaryArithm, *syntax.UnaryArithm, *syntax.ParenArithm:
		ok = true
	case *syntax.CallExpr:
		return c.checkCall(node)
	case *syntax.Redirect:
		return c.checkRedirect(node)
	case *syntax.Comment:
		return c.checkComment(node)
	case *syntax.Word:
		if err := c.checkBraces(node); err != nil {
			return err
		}
		return c.checkParts(node.Parts)
	case *syntax.WordIter:
		return checkVariable(node.Name.Value)
	case *syntax.DblQuoted:
		if !node.Dollar {
			return c.checkParts(node.Parts)
		}
	case *syntax.SglQuoted:
		_, ok = singleQuoted(node)
	case *syntax.Stmt:
		ok = !node.Background && !splitsInSh(node)
	case *syntax.TestClause:
		ok = !c.testSplitsInSh(node)
	case *syntax.ForClause:
		ok = !node.Select && !node.Braces
	case *syntax.CaseClause:
		ok = !c.substituted
	case *syntax.CmdSubst:
		// In backquotes a backslash is read twice, and the first backquote ends them even inside quotes.
		text := source(c.line, node)
		ok = !node.TempFile && !node.ReplyVar && (!node.Backquotes || !strings.ContainsAny(text[1:len(text)-1], "\\`"))
	case *syntax.ProcSubst:
		ok = node.Op == syntax.CmdIn
	case *syntax.ParamExp:
		ok = isPlainExpansion(node)
	case *syntax.ArithmExp:
		// Arithmetic can assign, and it evaluates a variable's value as more arithmetic.
		ok = strings.Trim(source(c.line, node)[1:], "0123456789+-*/%() ") == ""
	case *syntax.UnaryTest:
		ok = !slices.Contains([]syntax.UnTestOperator{syntax.TsVarSet, syntax.TsRefVar, syntax.TsFdTerm}, node.Op)
	case *syntax.BinaryTest:
		// The others, such as -eq, evaluate arithmetic.
		ok = slices.Contains([]syntax.BinTestOperator{syntax.AndTest, syntax.OrTest, syntax.TsMatch, syntax.TsMatchShort, syntax.TsNoMatch}, node.Op)
	}
	if !ok {
		return c.unsupported(node)
	}
	return nil
}

// splitsInSh says that words follow an &>. To sh that ends the command, and the words are another.
func splitsInSh(stmt *syntax.Stmt) bool {
	return stmt.Cmd != nil && slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool {
		return (r.Op == syntax.RdrAll || r.Op == syntax.AppAll) && stmt.Cmd.End().After(r.Pos())
	})
}

// testSplitsInSh says that sh, to which [[ is a command like any other, would find a second command in a test.
func (c checker) testSplitsInSh(test *syntax.TestClause) bool {
	bare := []byte(source(c.line, test))
	syntax.Walk(test, func(node syntax.Node) bool {
		switch node.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted, *syntax.CmdSubst:
			copy(bare[min(int(node.Pos().Offset()-test.Pos().Offset()), len(bare)):], strings.Repeat("x", len(source(c.line, node))))
			return false
		}
		return true
	})
	// No command's name begins with a dash.
	return strings.ContainsAny(strings.NewReplacer("&& -", "", "|| -", "").Replace(string(bare)), "&|;\n")
}

func (c checker) unsupported(node syntax.Node) error {
	return fmt.Errorf("%s is shell syntax that could do more than read; use plain commands, pipes, loops and $(...)", brief(source(c.line, node)))
}

func source(line string, node syntax.Node) string {
	end := min(int(node.End().Offset()), len(line))
	return line[min(int(node.Pos().Offset()), end):end]
}

func (c checker) checkCall(call *syntax.CallExpr) error {
	words := newWords(c.line, call.Args, c.variables)
	for _, assign := range call.Assigns {
		switch {
		case assign.Append || assign.Index != nil || assign.Array != nil:
			return c.unsupported(assign)
		case len(words) == 0:
			if err := checkVariable(assign.Name.Value); err != nil {
				return err
			}
		case assign.Name.Value == "IFS" && words[0].is("read"):
		case !slices.Contains([]string{"LC_ALL=C", "LANG=C", "NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat"}, source(c.line, assign)):
			return fmt.Errorf("%s could change what the command does; leave it out", brief(source(c.line, assign)))
		}
	}
	if len(words) == 0 {
		return nil
	}
	return c.judge(words)
}

func (c checker) checkRedirect(r *syntax.Redirect) error {
	if r.N != nil && !slices.Contains([]string{"0", "1", "2"}, r.N.Value) {
		return c.unsupported(r)
	}
	target := newWord(c.line, r.Word, nil)
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return c.checkHereDocument(r, target)
	case syntax.WordHdoc:
		return nil
	case syntax.RdrIn:
		if strings.HasPrefix(target.Text, "/dev/tcp") || strings.HasPrefix(target.Text, "/dev/udp") {
			return fmt.Errorf("%s would open a network connection", brief(target.source))
		}
		return nil
	case syntax.DplOut:
		if target.is("1", "2", "-") {
			return nil
		}
	case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll:
		if target.is("/dev/null") {
			return nil
		}
	}
	return fmt.Errorf("the redirection to %s could write; only /dev/null and 2>&1 are allowed", brief(target.source))
}

func (c checker) checkHereDocument(r *syntax.Redirect, delimiter Word) error {
	name := delimiter.Text
	if !syntax.ValidName(name) || delimiter.source != "'"+name+"'" && delimiter.source != `"`+name+`"` {
		return errors.New("a here-document must have a plain quoted delimiter, such as <<'EOF'")
	}
	if c.substituted && r.Hdoc != nil && strings.ContainsAny(r.Hdoc.Lit(), ")`") {
		return errors.New("a here-document inside a substitution must not hold `)` or a backquote")
	}
	return nil
}

// checkComment accepts only a comment that every shell takes for one, up to the same place.
func (c checker) checkComment(comment *syntax.Comment) error {
	before := c.line[:comment.Hash.Offset()]
	text, _, _ := strings.Cut(c.line[len(before):], "\n")
	startsWord := before == "" || strings.TrimRight(before, " \t\n") != before
	if c.substituted || !startsWord || strings.HasSuffix(text, `\`) {
		return fmt.Errorf("shells disagree on where the comment %s ends; leave it out", brief(text))
	}
	return nil
}

// checkParts refuses what is plain text to bash and an expansion to zsh: $~x, $=x and $x[i].
func (c checker) checkParts(parts []syntax.WordPart) error {
	for _, part := range parts {
		var refused string
		switch part := part.(type) {
		case *syntax.ParamExp:
			if part.Short {
				refused = "["
			}
		case *syntax.Lit:
			if part.Value == "$" {
				refused = "~=^+[({"
			}
		}
		if after := c.line[min(int(part.End().Offset()), len(c.line)):]; strings.IndexAny(after[:min(1, len(after))], refused) == 0 {
			return fmt.Errorf("%s is an expansion in zsh; put it in single quotes", brief(source(c.line, part)+after[:1]))
		}
	}
	return nil
}

// isPlainExpansion accepts $x, ${#x}, and the forms that give a default, trim or replace with plain text.
func isPlainExpansion(p *syntax.ParamExp) bool {
	if p.Param == nil || p.Excl || p.Index != nil || p.Slice != nil || p.Names != 0 {
		return false
	}
	if p.Short && p.Param.Value == "#" {
		return false // To zsh, $#x[i] holds arithmetic.
	}
	if p.Repl != nil {
		return isPlainText(p.Repl.Orig) && isPlainText(p.Repl.With)
	}
	return p.Exp == nil || isPlainText(p.Exp.Word) && slices.Contains([]syntax.ParExpOperator{
		syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AlternateUnset, syntax.AlternateUnsetOrNull,
		syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix,
	}, p.Exp.Op)
}

// isPlainText refuses quotes, whose meaning inside ${...} depends on the shell and on what surrounds it.
func isPlainText(word *syntax.Word) bool {
	return word == nil || word.Lit() != "" && !strings.ContainsAny(word.Lit(), "$`'\"\\(){}<>")
}
