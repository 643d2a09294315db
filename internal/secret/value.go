package secret

import (
	"bytes"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A value is one secret, to be masked where all of it appears.
type value struct {
	// solid is the secret without its [Layout].
	solid []byte
	// short says that it is too short to be told from a part of a longer word.
	short bool
	// wordy says that it is made of ordinary words, and so may also be the name of a file.
	wordy bool
}

func newValue(text string) value {
	solid, random := analyse(text)
	return value{solid: solid, short: len(text) < minBytes, wordy: !slices.Contains(random, true) && !passwordEnding.MatchString(text)}
}

func (v value) equal(other value) bool { return bytes.Equal(v.solid, other.solid) }

// hideEach searches p for v, and hides it.
func (v value) hideEach(p *passage) {
	for from := 0; ; {
		offset := bytes.Index(p.solid[from:], v.solid)
		if offset < 0 {
			return
		}
		found := span{from + offset, from + offset + len(v.solid)}
		v.hideAt(p, found)
		from = found.end
	}
}

// hideAt hides v where it was found, unless it is there by chance, within a word or a path.
func (v value) hideAt(p *passage, found span) {
	if v.short && inLongerWord(p.around(found)) || v.wordy && inLongerPath(p.around(found)) {
		return
	}
	p.hide(found)
}

var (
	lettersAndDigits = regexp.MustCompile(`[\pL\pN]+`)
	// passwordEnding matches the digits or marks that people put straight after a word to make a password of it.
	passwordEnding = regexp.MustCompile(`\pL(\d{2,}|\d*[!#$%&*?@^+=])`)
	// ordinaryWord matches the likes of "prod", "PROD", "myProject", "x86" and "2024".
	ordinaryWord = regexp.MustCompile(`^(\p{Lu}+|(\p{Lu}?\p{Ll}{2,})+|\p{Lo}+|\pL)?\d{0,4}$`)
)

// longestWord is the number of characters beyond which a run of letters is taken to be random.
const longestWord = 15

// analyse returns a secret without its [Layout], and says of each byte of that whether
// it looks random: whether it is in a run of letters and digits that is no ordinary word.
func analyse(text string) (solid []byte, random []bool) {
	var p passage
	p.reset([]byte(text))
	inText := make([]bool, len(text))
	for _, at := range lettersAndDigits.FindAllStringIndex(text, -1) {
		word := text[at[0]:at[1]]
		if utf8.RuneCountInString(word) > longestWord || !ordinaryWord.MatchString(word) {
			for i := at[0]; i < at[1]; i++ {
				inText[i] = true
			}
		}
	}
	for _, place := range p.places {
		random = append(random, inText[place])
	}
	return p.solid, random
}

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
