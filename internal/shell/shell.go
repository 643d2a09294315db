// Package shell judges a bash command line without running it.
//
// [Check] parses the line and accepts only the syntax whose sole effect is to run
// simple commands, each of which it puts to a judge. [Reads] is the judge that
// accepts the commands which only read. Whatever is not known to be harmless is
// refused, with a reason that is worded for the model that wrote the line.
//
// Some agents run commands in zsh or sh, so what means more there than in bash is refused too.
package shell

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// maxLine is the size of the longest command line that is judged.
const maxLine = 32 << 10

// A Judge returns nil if a simple command may run. It is given at least the command's name.
type Judge func(words []Word) error

// Check returns nil if judge accepts every command that line could run,
// those in substitutions included, and the line has no other effect.
func Check(line string, judge Judge) error {
	file, err := parse(line)
	if err != nil {
		return err
	}
	return checker{line: line, judge: judge, variables: assignedOnce(line, file)}.check(file)
}

func parse(line string) (*syntax.File, error) {
	if err := checkText(line); err != nil {
		return nil, err
	}
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true))
	file, err := parser.Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, fmt.Errorf("the command does not parse as bash: %w", err)
	}
	// An agent may put commands of its own after the line. Only an open here-document would swallow this one.
	if _, err := parser.Parse(strings.NewReader(line+"\n\n)"), ""); err == nil {
		return nil, errors.New("a here-document is not closed")
	}
	return file, nil
}

// checkText refuses characters on which the parser and a shell might disagree.
func checkText(line string) error {
	if len(line) > maxLine {
		return fmt.Errorf("the command is longer than %d bytes; split it up", maxLine)
	}
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\n' }
	if !utf8.ValidString(line) || strings.ContainsFunc(line, isControl) {
		return errors.New("the command holds a control character")
	}
	if strings.Count(line, "\\\n") != strings.Count(line, " \\\n") {
		return errors.New("a backslash joins two lines inside a word; put a space before it")
	}
	return nil
}

// brief shortens a piece of the command for a reason.
func brief(text string) string { return fmt.Sprintf("`%.80s`", text) }
