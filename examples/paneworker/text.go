package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// drives says that a terminal might act on r, or reorder the text around it.
func drives(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r))
}

// inert keeps text from driving the terminal that it is printed to.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		if drives(r) {
			return '\ufffd'
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func oneLine(text string) string { return strings.Join(strings.Fields(inert(text)), " ") }

func indent(text string) string { return "  │ " + strings.ReplaceAll(inert(text), "\n", "\n  │ ") }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// printJSON writes v to stdout as one line, in one write. It escapes the controls that JSON allows in a string.
func printJSON(v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	var line strings.Builder
	line.Grow(len(data) + 1)
	for _, r := range string(data) {
		if drives(r) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	_, err = fmt.Println(line.String())
	return err
}

// print writes v as JSON if that was asked for, and else text.
func (c *cli) print(v any, text string) (err error) {
	if c.json {
		err = printJSON(v)
	} else {
		_, err = fmt.Print(inert(text))
	}
	return outputError(err)
}

// outputError returns the error for a failed write to stdout. A reader that has gone,
// as head does, ends the command in silence.
func outputError(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return exitNoReader
	}
	return err
}

// A checkedOutput is stdout for cobra, which ignores a failure to print help.
type checkedOutput struct {
	// err is the first failure.
	err error
}

func (o *checkedOutput) Write(data []byte) (int, error) {
	if o.err == nil {
		_, err := os.Stdout.Write(data)
		o.err = outputError(err)
	}
	return len(data), nil
}

// fit cuts each line of text to the width of stdout, if that is a terminal.
func fit(text string) string {
	cols, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || cols == 0 {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, cols, "…")
	}
	return strings.Join(lines, "\n")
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
