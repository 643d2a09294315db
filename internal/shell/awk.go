package shell

import (
	"errors"
	"fmt"
	"strings"
)

func checkAwk(args []Word) error {
	a, err := optionSet{short: "F:v:", leading: true}.parse(args)
	if err != nil || len(a.operands) == 0 {
		return err
	}
	if program := a.operands[0]; !program.Exact {
		return fmt.Errorf("the program %s must be written out; pass values with -v", brief(program.source))
	}
	scanner := awkScanner{rest: a.operands[0].Text}
	for scanner.rest != "" {
		if !scanner.next() {
			return errors.New("the program could write or run something; leave out system, getline, pipes, comments and > after print")
		}
	}
	return nil
}

// What a slash means after a token. Where awks differ, the program is refused.
type slashMeaning int

const (
	slashBeginsPattern slashMeaning = iota
	slashDivides
	slashInDoubt
)

// An awkScanner reads enough of a program's tokens to tell code from strings and patterns.
type awkScanner struct {
	rest  string
	slash slashMeaning
	// word is the last token if that was a name.
	word string
	// afterParens holds, for each open parenthesis, what a slash will mean once it closes.
	afterParens []slashMeaning
	// printing says that the statement is a print, in which > outside parentheses redirects.
	printing bool
}

const awkNameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

// next reads one token, and says whether it is harmless.
func (s *awkScanner) next() (ok bool) {
	text := strings.TrimLeft(s.rest, " \t")
	if s.rest = strings.TrimLeft(text, awkNameBytes); s.rest != text {
		return s.name(text[:len(text)-len(s.rest)])
	}
	if text == "" {
		return true
	}
	slash, word := s.slash, s.word
	s.rest, s.slash, s.word = text[1:], slashBeginsPattern, ""
	switch char := text[0]; {
	case strings.HasPrefix(text, "||"):
		s.rest = text[2:]
	case strings.HasPrefix(text, "++"), strings.HasPrefix(text, "--"):
		s.rest, s.slash = text[2:], slashInDoubt
	case char == '"':
		s.rest, ok = skipTo(s.rest, '"')
		s.slash = slashInDoubt
		return ok
	case char == '/' && slash == slashBeginsPattern:
		s.rest, ok = skipPattern(s.rest, '/')
		s.slash = slashInDoubt
		return ok
	case char == '/':
		return slash == slashDivides && !strings.HasPrefix(s.rest, "=")
	case char == '(' && listed("if while for switch", word):
		s.afterParens = append(s.afterParens, slashInDoubt)
	case char == '(':
		s.afterParens = append(s.afterParens, slashDivides)
	case char == ')' && len(s.afterParens) > 0:
		last := len(s.afterParens) - 1
		s.slash, s.afterParens = s.afterParens[last], s.afterParens[:last]
	case char == ']':
		s.slash = slashDivides
	case char == '>':
		return !s.printing || len(s.afterParens) > 0
	case char == ';', char == '}':
		s.printing = false
	case char == '$', char == '.':
		s.slash = slashInDoubt
	default:
		return strings.IndexByte("\n{[,!~=<+-*%^&?:", char) >= 0
	}
	return true
}

func (s *awkScanner) name(word string) bool {
	s.word, s.slash = word, slashDivides
	switch {
	case isNumber(word):
	case isNumber(word[:1]), listed("system getline ARGV extension", word):
		// To awk, 1system is two tokens. Through ARGV, gawk can open a network connection.
		return false
	case word == "print", word == "printf":
		s.printing, s.slash = true, slashInDoubt
		return len(s.afterParens) == 0
	case listed("BEGIN END break case continue delete do else exit func function in length next nextfile return", word):
		s.slash = slashInDoubt
	}
	return true
}
