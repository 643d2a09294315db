package agent

import (
	"hash/fnv"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
)

// counters follows the numbers in rows that the screen had at start-up, which its picture leaves out.
type counters struct {
	// first holds each row as it was first seen, by its shape. It is empty for one that changed before any turn.
	first map[string]string
	mark
}

// read returns the row's words, or nothing for a row that ticks whether or not the agent works.
func (c *counters) read(shape, row string, begun bool) string {
	words := strings.Join(slices.DeleteFunc(strings.FieldsFunc(row, endsWord), isTime), " ")
	if c.first == nil {
		c.first = map[string]string{}
	}
	first, seen := c.first[shape]
	switch {
	case !seen:
		c.first[shape] = words
	case !begun && first != words:
		c.first[shape] = ""
	}
	if c.first[shape] == "" {
		return ""
	}
	return words
}

// progress is when a screen last showed other words. Spinners are not words, and timers and clocks are left out.
type progress struct {
	digest uint64
	at     time.Time
}

func (p *progress) see(rows []string, now time.Time) {
	words := fnv.New64a()
	for _, row := range rows {
		for word := range strings.FieldsFuncSeq(row, endsWord) {
			if !isTime(word) {
				_, _ = io.WriteString(words, strings.Trim(word, ".:")) // a hash takes every write
			}
		}
	}
	if digest := words.Sum64(); digest != p.digest {
		p.digest, p.at = digest, now
	}
}

func endsWord(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' && r != ':'
}

// isTime says that word is a duration or a time of day, such as 1.5s or 12:30.
func isTime(word string) bool {
	if word[0] < '0' || word[0] > '9' {
		return false
	}
	_, err := time.ParseDuration(word)
	return err == nil || strings.Contains(word, ":")
}
