package agent

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/panekit/panekit/internal/secret"
)

// squash drops what differs between a text and its picture on a screen: spacing,
// borders and characters with no cell of their own.
func squash(text string) string {
	return strings.Map(func(r rune) rune {
		if secret.Layout(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
			return -1
		}
		return r
	}, text)
}

func squashRows(rows []string) string { return squash(strings.Join(rows, "")) }

var clock = regexp.MustCompile(`\d?\d:\d\d(:\d\d)?`)

// clockless drops times of day, which tick whether or not anything is happening.
func clockless(text string) string {
	if !strings.Contains(text, ":") {
		return text
	}
	return clock.ReplaceAllString(text, "")
}

// timeless makes all numbers alike, so that no counter counts as movement.
func timeless(text string) string {
	out, inNumber := make([]byte, 0, len(text)), false
	for _, b := range []byte(text) {
		digit := '0' <= b && b <= '9'
		if !digit {
			out = append(out, b)
		} else if !inNumber {
			out = append(out, '#')
		}
		inNumber = digit
	}
	return string(out)
}

func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, text)
}

var restless = regexp.MustCompile(`\b\d+(\.\d+)?(ms|s|m)\b|\d\d?:\d\d|[^\pL\pN!-~]`)

// gist is what identifies a question, whatever its wrapping, spinners and timers.
func gist(text string) string { return restless.ReplaceAllString(text, "") }
