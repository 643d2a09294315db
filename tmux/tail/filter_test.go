package tail

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var textCases = []struct{ name, raw, want string }{
	{"plain", "a\tb\n", "a\tb\n"},
	{"styles", "\x1b[1;38:2::1:2:3mred\x1b[m", "red"},
	{"private mode and cursor shape", "\x1b[?25la\x1b[2 qb", "ab"},
	{"two-byte escapes", "\x1b7a\x1b=\x1bMb", "ab"},
	{"three-byte escapes", "\x1b(Ba\x1b#8b\x1b$(Cc", "abc"},
	{"OSC ended by BEL", "a\x1b]0;tïtle\ab", "ab"},
	{"link", "\x1b]8;;http://x\x1b\\a\x1b]8;;\x1b\\", "a"},
	{"other strings", "\x1bPq\x1b\\a\x1b_G\x1b\\b\x1b^p\x1b\\c\x1bXs\x1b\\d\x1bkname\x1b\\e", "abcde"},
	{"open string ends with its line", "a\x1b]0;lost\r\nb", "a\nb"},
	{"open string ends at an escape", "\x1b]0;lost\x1b[mb", "b"},
	{"open string ends at its limit", "\x1b]" + strings.Repeat("x", maxString) + "b", "b"},
	{"cancelled sequence", "\x1b[1\x18a\x1b]x\x1ab", "ab"},
	{"control inside a sequence", "a\x1b[1\t;2mb", "a\tb"},
	{"character after a stray escape", "\x1bé", "é"},
	{"line ends", "a\r\nb\rc\r\r\nd\n\ne\r\n\r\nf", "a\nb\nc\nd\n\ne\n\nf"},
	{"escape inside a line end", "a\r\x1b[K\nb", "a\nb"},
	{"return on an empty line", "$ ls\r\n\x1b[?2004l\rfile", "$ ls\nfile"},
	{"controls", "a\x00\a\x0e\x7fb\u009b\u009dc", "abc"},
	{"wide characters", "日本😀\ufffd", "日本😀\ufffd"},
	{"invalid bytes", "a\xff\x9b\xe6\x97b\xe6\x1b[m\x97", "a\ufffd\ufffd\ufffdb\ufffd\ufffd"},
}

func textOf(raw string) string { return Chunk{Raw: []byte(raw)}.Text() }

func TestTextIsTheSameHoweverOutputIsCut(t *testing.T) {
	for _, c := range textCases {
		t.Run(c.name, func(t *testing.T) {
			if got := textOf(c.raw); got != c.want {
				t.Errorf("whole: got %q, want %q", got, c.want)
			}
			if got := textInPieces(t, []byte(c.raw), 1+len(c.raw)/100); got != c.want {
				t.Errorf("in pieces: got %q, want %q", got, c.want)
			}
		})
	}
}

// textInPieces reads raw through a ring that holds only the latest piece.
func textInPieces(t *testing.T, raw []byte, size int) string {
	var text strings.Builder
	ring := NewRing(size)
	for len(raw) > 0 {
		n := min(size, len(raw))
		cursor := ring.End()
		_, _ = ring.Write(raw[:n])
		text.WriteString(since(t, ring, cursor).Text())
		raw = raw[n:]
	}
	return text.String()
}

func TestBackspaceErasesOneCharacterOfItsLine(t *testing.T) {
	for raw, want := range map[string]string{
		"ab\b \bc": "ac", "a日\bb": "ab", "ae\u0301\b": "a", "a\n\bb": "a\nb", "\b\ba": "a", "a\x1b[m\bb": "b",
	} {
		if got := textOf(raw); got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}

// noise is terminal output thick with sequences, characters and their fragments.
func noise(rng *rand.Rand, size int) []byte {
	parts := []string{
		"\x1b", "\x1b[", "\x1b]0;", "\x1b\\", "\x1b(", "\x1b[31m", "\x1b[2;3H", "\a", "\r", "\n", "\x18", "1;", "m",
		"word ", "日", "😀", "\xe6", "\x97", "\u009b", "\x00", strings.Repeat("\x1b[m", 30), strings.Repeat("7", 300),
	}
	// Each stream lacks some parts, so that it has long stretches without, say, a line feed.
	rng.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
	parts = parts[:2+rng.IntN(len(parts)-1)]
	var p []byte
	for len(p) < size {
		p = append(p, parts[rng.IntN(len(parts))]...)
	}
	return p[:size]
}

func checkFilter(t *testing.T, raw []byte, piece int) {
	t.Helper()
	whole := textOf(string(raw))
	if !utf8.ValidString(whole) || strings.ContainsFunc(whole, func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}) {
		t.Fatalf("%q gave text unsafe to print: %q", raw, whole)
	}
	var fed, skipped filter
	for rest := raw; len(rest) > 0; rest = rest[min(piece, len(rest)):] {
		fed.feed(rest[:min(piece, len(rest))], nil)
		skipped.skip(rest[:min(piece, len(rest))])
		if fed != skipped {
			t.Fatalf("%q in pieces of %d: skip left %+v, feed %+v", raw, piece, skipped, fed)
		}
	}
	if got := textInPieces(t, raw, piece); got != whole && !bytes.Contains(raw, []byte{'\b'}) {
		t.Fatalf("%q in pieces of %d: got %q, want %q", raw, piece, got, whole)
	}
}

func TestAnyOutputGivesSafeTextHoweverItIsCut(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		checkFilter(t, noise(rng, rng.IntN(3*blockSize>>rng.IntN(5))), 1+rng.IntN(1<<rng.IntN(14)))
	}
}

func FuzzFilter(f *testing.F) {
	for _, c := range textCases {
		if len(c.raw) < 100 {
			f.Add([]byte(c.raw), uint8(10))
		}
	}
	f.Fuzz(func(t *testing.T, raw []byte, piece uint8) { checkFilter(t, raw, 1+int(piece)) })
}
