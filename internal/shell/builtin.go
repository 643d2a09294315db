package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// checkTest guards the operators that take a variable's name, whose subscript would be evaluated.
func checkTest(args []Word) error {
	for i, arg := range args {
		if arg.several {
			return fmt.Errorf("%s could be several words; put it in quotes", brief(arg.source))
		}
		if arg.is("-v", "-R", "-t") {
			return unknownOption(arg.Text)
		}
		// An expansion could be one of those operators, unless a comparison or the end follows it.
		mayBeOperator := arg.dashed && !arg.Exact
		if mayBeOperator && i+1 < len(args) && !args[i+1].is(strings.Fields("] = == != -eq -ne -lt -le -gt -ge -a -o")...) {
			return arg.mayBeOption()
		}
	}
	return nil
}

// checkPrintf accepts only %s, and %d for a number. With -v or %n printf assigns a variable, and zsh evaluates the argument of %d.
func checkPrintf(args []Word) error {
	if len(args) > 0 && args[0].is("--") {
		args = args[1:]
	}
	if len(args) == 0 || !args[0].Exact || strings.HasPrefix(args[0].Text, "-v") {
		return errors.New("its format must be written out, and must not be -v")
	}
	format := strings.NewReplacer("%%", " ", `\\`, " ", `\n`, " ", `\t`, " ", `\"`, " ").Replace(args[0].Text)
	isOther := strings.Contains(format, `\`)
	var takesNumber []bool
	for _, conversion := range strings.Split(format, "%")[1:] {
		verb := strings.TrimLeft(conversion, "-.0123456789")
		isOther = isOther || strings.IndexAny(verb, "sd") != 0
		takesNumber = append(takesNumber, strings.HasPrefix(verb, "d"))
	}
	if isOther {
		return errors.New(`its format may hold only %s, %d, \n and \t`)
	}
	if !slices.Contains(takesNumber, true) {
		return nil
	}
	// The format is used again until the arguments run out.
	for i, arg := range args[1:] {
		isNumeric := arg.numeric || arg.Exact && isNumber(arg.Text)
		if arg.several || takesNumber[i%len(takesNumber)] && !isNumeric {
			return fmt.Errorf("%s could give %%d something that is not a number; use %%s", brief(arg.source))
		}
	}
	return nil
}

func checkRead(args []Word) error {
	a, err := optionSet{short: "rd:", leading: true}.parse(args)
	if err != nil {
		return err
	}
	for _, name := range a.operands {
		if !name.Exact {
			return fmt.Errorf("%s could name any variable", brief(name.source))
		}
		if err := checkVariable(name.Text); err != nil {
			return err
		}
	}
	return nil
}
