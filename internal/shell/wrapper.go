package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file checks the commands that run other commands.

func checkCommand(args []Word) error {
	a, err := optionSet{short: "vV", leading: true}.parse(args)
	if err != nil || len(a.options) > 0 || len(a.operands) == 0 {
		return err
	}
	return Reads(a.operands)
}

func checkTimeout(args []Word) error {
	if len(args) < 2 || args[0].dashed || args[0].several {
		return errors.New("give it a duration and then a reading command")
	}
	return Reads(args[1:])
}

func checkBash(args []Word) error {
	if len(args) < 2 || !args[0].is("-c") || !args[1].Exact || args[1].dashed || strings.HasPrefix(args[1].Text, "+") {
		return errors.New("give it -c and a command that is written out")
	}
	file, err := parse(args[1].Text)
	if err != nil {
		return err
	}
	// Nothing is known of its variables, as the outer shell may have changed one that is exported.
	return checker{line: args[1].Text, judge: Reads}.check(file)
}

// checkSh refuses $'...', in which some versions of sh keep the dollar sign. An option would then be an operand.
func checkSh(args []Word) error {
	if len(args) > 1 && strings.Contains(args[1].Text, "$'") {
		return errors.New("versions of sh disagree on $'; use bash -c")
	}
	return checkBash(args)
}

func checkXargs(args []Word) error {
	a, err := optionSet{
		short: "0rtd:I:L:n:P:", long: "delimiter= max-args= max-procs= no-run-if-empty null", leading: true,
	}.parse(args)
	if err != nil || len(a.operands) == 0 {
		return err // With no command it runs echo.
	}
	input := anyArguments("the input of xargs")
	command := a.operands
	for _, o := range a.options {
		if o.name != "-I" {
			continue
		}
		if !o.value.Exact || o.value.Text == "" {
			return errors.New("the text after -I must be written out")
		}
		if command, err = replace(command, o.value.Text, input); err != nil {
			return err
		}
	}
	// A later -n or -L cancels -I.
	if !a.has("-I") || a.has("-n -L --max-args") {
		command = append(slices.Clone(command), input)
	}
	return Reads(command)
}

// replace returns words as they are once a program has put value in the place of each marker.
// It refuses a word that is not exact, which could hold the marker, or end the command of find.
func replace(words []Word, marker string, value Word) ([]Word, error) {
	words = slices.Clone(words)
	for i, word := range words {
		if !word.Exact {
			return nil, fmt.Errorf("%s must be written out in the command that it runs", brief(word.source))
		}
		if before, _, found := strings.Cut(word.Text, marker); found {
			words[i] = Word{Text: before, source: word.source, dashed: word.dashed || before == "" && value.dashed, spaced: true}
		}
	}
	return words, nil
}

// The tests and actions of find that only read, by the number of values that they take.
const (
	findWithNoValue = `-H -L -P -E -a -and -o -or -not -daystart -depth -empty -executable -false -follow -ls -mount
		-print -print0 -prune -quit -readable -true -writable -xdev`
	findWithOneValue = `-amin -atime -cmin -ctime -group -ilname -iname -ipath -iregex -iwholename -links -lname -maxdepth
		-mindepth -mmin -mtime -name -newer -newermt -path -perm -printf -regex -regextype -samefile -size -type -user -wholename -xtype`
)

func checkFind(args []Word) error {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case !arg.dashed, arg.Exact && listed(findWithNoValue, arg.Text):
		case !arg.Exact:
			return fmt.Errorf("%s could expand to an action; write it out, or begin it with ./", brief(arg.source))
		case listed(findWithOneValue, arg.Text):
			if i++; i < len(args) && args[i].several {
				return checkValue(arg.Text, args[i])
			}
		case arg.is("-exec"):
			length, err := checkExec(args[i+1:])
			if err != nil {
				return err
			}
			i += length
		default:
			return unknownOption(arg.Text)
		}
	}
	return nil
}

// checkExec judges the command of find's -exec, and returns its length with the word that ends it.
func checkExec(args []Word) (length int, err error) {
	end := slices.IndexFunc(args, func(arg Word) bool { return arg.is(";", "+") })
	if end < 1 || args[end].is("+") && !args[end-1].is("{}") {
		return 0, errors.New(`-exec needs a reading command that ends with \; or {} +`)
	}
	// A path that find gives begins with one of its starting points, so it is no option.
	command, err := replace(args[:end], "{}", Word{})
	if err != nil {
		return 0, err
	}
	command[end-1].several = args[end].is("+")
	return end + 1, Reads(command)
}
