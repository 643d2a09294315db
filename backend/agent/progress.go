package agent

import (
	"hash/fnv"
	"io"
	"strings"
	"time"
	"unicode"
)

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
