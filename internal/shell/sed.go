package shell

import (
	"errors"
	"fmt"
	"strings"
)

func checkSed(args []Word) error {
	options := optionSet{short: "Enrsuze:", long: "expression= null-data quiet regexp-extended separate silent"}
	a, err := options.parse(args)
	if err != nil {
		return err
	}
	var scripts []Word
	for _, o := range a.options {
		if o.name == "-e" || o.name == "--expression" {
			scripts = append(scripts, o.value)
		}
	}
	// BSD's sed takes the first operand for the script unless -e comes before it.
	options.leading = true
	first, _ := options.parse(args) // these options have passed already
	if len(first.operands) > 0 && !first.has("-e --expression") {
		scripts = append(scripts, first.operands[0])
	}
	for _, script := range scripts {
		if !script.Exact {
			return fmt.Errorf("the script %s must be written out", brief(script.source))
		}
		if err := checkSedScript(script.Text + "\n"); err != nil {
			return err
		}
	}
	return nil
}

// checkSedScript accepts the commands that select, print and substitute.
func checkSedScript(script string) error {
	// Only the commands and flags w, W and e write or run anything.
	// A script that ends in a backslash goes on in the next, which would then be misread.
	if !strings.ContainsAny(script, "wWe") && !strings.HasSuffix(script, "\\\n") {
		return nil
	}
	for rest := script; rest != ""; {
		ok := true
		switch char := rest[0]; {
		case strings.IndexByte(" \t\n;{}!,$~+=0123456789IMdDgGhHlnNpPqQxz", char) >= 0:
			rest = rest[1:]
		case char == '/':
			rest, ok = skipPattern(rest[1:], '/')
		case char == 's' && len(rest) > 1 && strings.IndexByte("/|#,:@!%_", rest[1]) >= 0:
			rest, ok = skipSubstitution(rest[2:], rest[1])
		default:
			ok = false
		}
		if !ok {
			return errors.New("the script could write or run something; use only addresses, p, d, q and s with the flags g, p and i")
		}
	}
	return nil
}

// skipSubstitution returns what follows the pattern, the replacement and the flags of an s command.
func skipSubstitution(text string, delimiter byte) (rest string, ok bool) {
	rest, ok = skipPattern(text, delimiter)
	if !ok && failsIfBracketsAreIgnored(text, delimiter) {
		rest, ok = skipBracketedPattern(text, delimiter)
	}
	if !ok {
		return "", false
	}
	if rest, ok = skipTo(rest, delimiter); !ok {
		return "", false
	}
	rest = strings.TrimLeft(rest, printingFlags)
	return rest, strings.IndexAny(strings.TrimLeft(rest, " "), ";}\n") == 0
}

// printingFlags are the flags of an s command that neither write nor run anything.
const printingFlags = "gpiImM0123456789"

// failsIfBracketsAreIgnored says that a sed which ends the pattern of an s command at
// a delimiter inside brackets would then meet a flag that does not exist, and stop.
func failsIfBracketsAreIgnored(text string, delimiter byte) bool {
	replacement, _ := skipTo(text, delimiter)
	flags, _ := skipTo(replacement, delimiter)
	flags = strings.TrimLeft(flags, printingFlags)
	return flags != "" && strings.IndexAny(flags, "wWe;}# \t\r\n") != 0
}

// skipBracketedPattern returns what follows a regular expression in which brackets hide the delimiter.
func skipBracketedPattern(text string, delimiter byte) (rest string, ok bool) {
	line, _, _ := strings.Cut(text, "\n")
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case delimiter:
			return text[i+1:], true
		case '\\':
			i++
		case '[':
			length := bracketLength(line[i:])
			if length == 0 {
				return "", false
			}
			i += length - 1
		}
	}
	return "", false
}

// skipPattern returns what follows a regular expression of sed or awk. It refuses one that has
// its delimiter inside brackets, as programs disagree on where that ends.
func skipPattern(text string, delimiter byte) (rest string, ok bool) {
	rest, ok = skipTo(text, delimiter)
	bracketed, closed := skipBracketedPattern(text, delimiter)
	return rest, ok && closed && rest == bracketed
}

// bracketLength returns the length of the bracket expression that text begins with, or 0 if that is in doubt.
func bracketLength(text string) int {
	i := len(text) - len(strings.TrimPrefix(text[1:], "^"))
	if strings.HasPrefix(text[i:], "]") {
		return 0
	}
	for ; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == ']':
			return i + 1
		case strings.HasPrefix(rest, "[:"):
			name, _, closed := strings.Cut(rest[2:], ":]")
			if !closed || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") != "" {
				return 0
			}
			i += len(name) + 3
		case rest[0] == '[', strings.HasPrefix(rest, `\]`):
			return 0
		}
	}
	return 0
}

// skipTo returns what follows the first delimiter on the line that no backslash escapes.
func skipTo(text string, delimiter byte) (rest string, ok bool) {
	for i := 0; i < len(text) && text[i] != '\n'; i++ {
		switch text[i] {
		case delimiter:
			return text[i+1:], true
		case '\\':
			if i++; strings.HasPrefix(text[i:], "\n") {
				return "", false
			}
		}
	}
	return "", false
}
