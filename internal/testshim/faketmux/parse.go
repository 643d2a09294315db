package faketmux

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// splitCommands splits a client's arguments at each ";".
func splitCommands(args []string) (commands [][]string) {
	for len(args) > 0 {
		end := slices.Index(args, ";")
		if end < 0 {
			return append(commands, args)
		}
		if end > 0 {
			commands = append(commands, args[:end])
		}
		args = args[end+1:]
	}
	return commands
}

// parseLine reads bare and double-quoted words. As in tmux, quotes do not stop "$"
// from expanding, a bare "#" starts a comment, and NUL cuts a word short.
func parseLine(line string) (commands [][]string) {
	var words []string
	for line = strings.TrimLeft(line, " "); line != "" && line[0] != '#'; line = strings.TrimLeft(line, " ") {
		var word string
		if line[0] == '"' {
			word, line, _ = strings.Cut(line[1:], `"`)
		} else if word, line, _ = strings.Cut(line, " "); word == ";" {
			commands, words = append(commands, words), nil
			continue
		}
		word, _, _ = strings.Cut(unescape(os.ExpandEnv(word)), "\x00")
		words = append(words, word)
	}
	return slices.DeleteFunc(append(commands, words), func(words []string) bool { return len(words) == 0 })
}

func unescape(word string) string {
	var out []byte
	for i := 0; i < len(word); i++ {
		c := word[i]
		if c == '\\' && i+4 <= len(word) {
			n, _ := strconv.ParseUint(word[i+1:i+4], 8, 8)
			c, i = byte(n), i+3
		}
		out = append(out, c)
	}
	return string(out)
}

// parseFlags takes spec as getopt does. A flag that has no value is given "1".
func parseFlags(spec string, words []string) (flags map[byte]string, args []string, err error) {
	flags = map[byte]string{}
	for len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-' {
		word := words[0]
		if words = words[1:]; word == "--" {
			break
		}
		for _, flag := range []byte(word[1:]) {
			switch at := strings.IndexByte(spec, flag); {
			case at < 0:
				return nil, nil, fmt.Errorf("unknown flag -%c", flag)
			case !strings.HasPrefix(spec[at+1:], ":"):
				flags[flag] = "1"
			case len(words) == 0:
				return nil, nil, fmt.Errorf("-%c expects an argument", flag)
			default:
				flags[flag], words = words[0], words[1:]
			}
		}
	}
	return flags, words, nil
}

func number(text string, otherwise int) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return otherwise
}
