package subprocess

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/panekit/panekit/backend"
)

// ErrNoCommand means that a command is blank, or names no program.
var ErrNoCommand = errors.New("no command")

const blanks = " \t\r\n"

// ParseCommand turns a command from a configuration file into an argv.
//
// One that starts with "[" is a JSON array of strings. Any other is split at
// blanks, with sh's quoting: '...' is literal, a backslash protects the next
// character, and within "..." it does so only for ", \, $ and `. No shell runs, so
// $, ~, *, |, ; and the like are plain text. Errors match [backend.ErrInvalid].
func ParseCommand(command string) ([]string, error) {
	command = strings.TrimLeft(strings.TrimPrefix(command, "\ufeff"), blanks)
	parse := splitWords
	if strings.HasPrefix(command, "[") {
		parse = parseArray
	}
	argv, err := parse(command)
	switch {
	case err != nil:
	case len(argv) == 0 || argv[0] == "":
		err = fmt.Errorf("%w; name a program", ErrNoCommand)
	case strings.ContainsRune(strings.Join(argv, ""), 0):
		err = errors.New("it holds a NUL byte; remove it")
	default:
		return argv, nil
	}
	return nil, fmt.Errorf("parse command: %w: %w", backend.ErrInvalid, err)
}

// parseArray refuses what encoding/json would quietly change: null, and bytes that are not UTF-8.
func parseArray(command string) ([]string, error) {
	if !utf8.ValidString(command) {
		return nil, errors.New("the JSON array is not UTF-8")
	}
	var items []any
	if err := json.Unmarshal([]byte(command), &items); err != nil {
		return nil, fmt.Errorf("it starts with [ but is not a JSON array: %w", err)
	}
	argv := make([]string, len(items))
	for i, item := range items {
		var ok bool
		argv[i], ok = item.(string)
		if !ok {
			return nil, fmt.Errorf("item %d of the array is not a string; put it in quotes", i+1)
		}
	}
	return argv, nil
}

func splitWords(line string) ([]string, error) {
	var words []string
	var word []byte // nil between words, which tells that from an empty one
	var quote byte
	for i := 0; i < len(line); i++ {
		c, rest := line[i], line[i+1:]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && quote != '\'':
			switch {
			case rest == "":
				return nil, errors.New("it ends in a backslash; double it or remove it")
			case rest[0] == '\n':
				i++
			case strings.HasPrefix(rest, "\r\n"):
				i += 2
			case quote == 0 || strings.IndexByte("\"\\$`", rest[0]) >= 0:
				word = append(word, rest[0])
				i++
			default:
				word = append(word, c)
			}
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
			if word == nil {
				word = []byte{}
			}
		case quote != 0 || strings.IndexByte(blanks, c) < 0:
			word = append(word, c)
		case word != nil:
			words, word = append(words, string(word)), nil
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c quote is not closed", quote)
	}
	if word != nil {
		words = append(words, string(word))
	}
	return words, nil
}
