package main

import (
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/panekit/panekit/screen"
)

// maxTextScreen has room for the largest screen, in four-byte characters.
const maxTextScreen = 4 << 20

func (c *cli) screenCommand() *cobra.Command {
	var size string
	cmd := &cobra.Command{
		Use:     "screen --size COLSxROWS FILE|-",
		Short:   "Turn raw terminal bytes into the final screen",
		Example: "  script -q -c claude session.raw; paneworker screen --size 120x40 session.raw",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			snap, err := unlessInterrupted(cmd.Context(), func() (*screen.Snapshot, error) { return readRaw(args[0], size) })
			if err != nil {
				return err
			}
			return c.print(snap, strings.Join(snap.Lines, "\n")+"\n")
		},
	}
	cmd.Flags().StringVar(&size, "size", "120x40", "the terminal's size, `COLSxROWS`")
	return cmd
}

// readRaw returns the screen that a file of terminal bytes leaves.
func readRaw(file, size string) (*screen.Snapshot, error) {
	extent, err := screen.ParseSize(size)
	if err != nil {
		return nil, usageError{err}
	}
	f, err := open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return render(f, extent)
}

func render(r io.Reader, size screen.Size) (*screen.Snapshot, error) {
	terminal, err := screen.New(size, screen.Options{})
	if err == nil {
		// Large writes let the screen skip what scrolls off. The struct hides a file's own WriteTo.
		_, err = io.CopyBuffer(terminal, struct{ io.Reader }{r}, make([]byte, 1<<20))
	}
	if err != nil {
		return nil, usageError{err}
	}
	return terminal.Snapshot(), nil
}

// notAColour matches a control sequence that a saved screen would not hold.
var notAColour = regexp.MustCompile(`\x1b\[[0-?]*[@-ln-~]`)

// readSaved returns a screen that was saved one line a row, with its colours or without.
func readSaved(file string) (*screen.Snapshot, error) {
	text, err := readText(file, maxTextScreen)
	switch {
	case err != nil:
		return nil, err
	case notAColour.MatchString(text):
		return nil, usage("%s holds raw terminal bytes; give their --size", file)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return nil, usage("%s is not UTF-8 text; save it as UTF-8", file)
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if !strings.ContainsRune(text, ansi.ESC) {
		return screen.FromText(text), nil
	}
	rows := strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\r\n")
	// Blanks past the last character can have a colour, and must not wrap.
	size := screen.FromText(ansi.Strip(text)).Size
	size.Cols++
	return render(strings.NewReader(ansi.HideCursor+ansi.ResetModeAutoWrap+rows), size)
}
