package shell

import (
	"fmt"
	"strings"
)

// An optionSet lists the options with which a program only reads. Any other is refused,
// and so is an abbreviation, which might stand for one that is not listed.
type optionSet struct {
	// short has letters as getopt does: "a" takes no value, "a:" needs one, and "a::" may have one attached.
	short string
	// long has names between spaces. "name=" needs a value, and "name" may have one after an equals sign.
	long string
	// numbers accepts a count such as -5.
	numbers bool
	// leading says that the first operand ends the options.
	leading bool
}

// An option is one that was given. Its name has the dashes.
type option struct {
	name  string
	value Word
}

// arguments are a command's words after its name, sorted into options and operands.
type arguments struct {
	options  []option
	operands []Word
}

func (a arguments) has(names string) bool {
	for _, o := range a.options {
		if listed(names, o.name) {
			return true
		}
	}
	return false
}

// check is parse for a program that only reads whatever its operands are.
func (s optionSet) check(words []Word) error {
	_, err := s.parse(words)
	return err
}

func (s optionSet) parse(words []Word) (a arguments, err error) {
	for len(words) > 0 {
		word := words[0]
		switch isOperand := !word.dashed || word.is("-"); {
		case word.is("--"):
			a.operands = append(a.operands, words[1:]...)
			return a, nil
		case isOperand && s.leading:
			a.operands = words
			return a, nil
		case isOperand:
			a.operands = append(a.operands, word)
			words = words[1:]
			continue
		case !word.Exact && (word.several || !strings.HasPrefix(word.Text, "-")):
			return a, word.mayBeOption()
		}
		given, needsValue, err := s.parseWord(word)
		if err != nil {
			return a, err
		}
		words = words[1:]
		if last := len(given) - 1; needsValue && len(words) > 0 {
			if err := checkValue(given[last].name, words[0]); err != nil {
				return a, err
			}
			given[last].value, words = words[0], words[1:]
		}
		a.options = append(a.options, given...)
	}
	return a, nil
}

// checkValue refuses a separate value that some version of a program might take for an option.
// A pattern or script after -e may well begin with a dash, and every version takes it as the value.
func checkValue(name string, value Word) error {
	switch {
	case value.several:
		return fmt.Errorf("the value %s of %s could be several words; put it in quotes", brief(value.source), name)
	case value.dashed && name != "-e" && !value.is("-"):
		return fmt.Errorf("the value %s could be read as an option; attach it to %s", brief(value.source), name)
	}
	return nil
}

// parseWord returns the options in one word, and whether the last of them takes the next word.
func (s optionSet) parseWord(word Word) (given []option, needsValue bool, err error) {
	if s.numbers && word.Exact && isNumber(word.Text[1:]) {
		return nil, false, nil
	}
	if strings.HasPrefix(word.Text, "--") {
		name, value, hasValue := strings.Cut(word.Text, "=")
		takesValue := listed(s.long, name[2:]+"=")
		switch {
		case !word.Exact && !hasValue:
			return nil, false, word.mayBeOption()
		case !takesValue && !listed(s.long, name[2:]):
			return nil, false, unknownOption(name)
		}
		return []option{{name, word.withText(value)}}, takesValue && !hasValue, nil
	}
	for i := 1; i < len(word.Text); i++ {
		letter, rest := word.Text[i:i+1], word.Text[i+1:]
		_, after, known := strings.Cut(s.short, letter)
		if !known || letter == ":" {
			return nil, false, unknownOption("-" + letter)
		}
		given = append(given, option{"-" + letter, word.withText(rest)})
		if strings.HasPrefix(after, ":") && (word.Exact || rest != "") {
			return given, rest == "" && !strings.HasPrefix(after, "::"), nil
		}
	}
	if !word.Exact {
		return nil, false, word.mayBeOption()
	}
	return given, false, nil
}

func (w Word) withText(text string) Word {
	w.Text = text
	return w
}

func unknownOption(name string) error {
	return fmt.Errorf("the option %s is not known to only read; leave it out, or spell it in full", brief(name))
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
