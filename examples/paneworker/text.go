package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxText limits a prompt and a profile.
const maxText = 1 << 20

// open opens a file, or stdin for "-".
func open(name string) (*os.File, error) {
	if name == "-" {
		return os.Stdin, nil
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, usage("%w", err)
	}
	return f, nil
}

// decoded reads text that may start with a byte order mark, as Windows saves it.
func decoded(r io.Reader) io.Reader { return transform.NewReader(r, utf.BOMOverride(transform.Nop)) }

func readText(name string, limit int64) (string, error) {
	f, err := open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(decoded(f), limit+1))
	if err != nil {
		return "", usage("%w", err)
	}
	if int64(len(data)) > limit {
		return "", usage("%s is larger than the limit of %d bytes", name, limit)
	}
	return string(data), nil
}

// inert keeps text from driving the terminal that it is printed to.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return '\ufffd'
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func oneLine(text string) string { return strings.Join(strings.Fields(inert(text)), " ") }

func indent(text string) string { return "  │ " + strings.ReplaceAll(inert(text), "\n", "\n  │ ") }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

var plainWord = regexp.MustCompile(`^[\w./:=+,@%-]+$`)

// shellLine returns words as a POSIX shell would need them typed.
func shellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(inert(word), "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// printJSON writes v to stdout as one line, in one write.
func printJSON(v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	if isTerminal(os.Stdout) {
		data = []byte(inert(string(data))) // JSON leaves the C1 controls as they are
	}
	_, err = os.Stdout.Write(append(data, '\n'))
	return err
}

// print writes v as JSON if that was asked for, and else text.
func (c *cli) print(v any, text string) error {
	if c.json {
		return printJSON(v)
	}
	_, err := fmt.Print(inert(text))
	return err
}

// columns lines cells up, whatever the width of their characters.
func columns(rows [][]string) string {
	widths := map[int]int{}
	for _, cells := range rows {
		for i := range cells {
			cells[i] = strings.ReplaceAll(strings.ReplaceAll(inert(cells[i]), "\n", " "), "\t", " ")
			widths[i] = max(widths[i], ansi.StringWidth(cells[i]))
		}
	}
	var b strings.Builder
	for _, cells := range rows {
		line := ""
		for i, cell := range cells {
			line += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}
