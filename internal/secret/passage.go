package secret

import (
	"bytes"
	"io"
	"slices"
	"unicode/utf8"
)

// A passage is a part of a text that is being masked. Secrets are sought in its solid
// form, so that one which was wrapped over several rows is found too.
type passage struct {
	raw []byte
	// solid is raw without its [Layout].
	solid []byte
	// places holds the index in raw of each byte of solid.
	places []int32
	// hidden says, for each byte of raw, whether it belongs to a secret.
	hidden []bool
}

// A span is the bytes of a passage's solid form from start up to end.
type span struct{ start, end int }

// after returns s moved along by offset.
func (s span) after(offset int) span { return span{s.start + offset, s.end + offset} }

// copyInParts copies src to dst, masking what mark hides. It shows mark the text in
// overlapping passages, so that each byte is judged with margin bytes on both sides.
func copyInParts(dst io.Writer, src io.Reader, margin int, mark func(*passage)) error {
	size := 16 * margin
	var (
		text bytes.Buffer
		p    passage
		out  []byte
		// written is how much of text was written with the passage before.
		written int
	)
	for {
		if _, err := text.ReadFrom(io.LimitReader(src, int64(size-text.Len()))); err != nil {
			return err
		}
		last := text.Len() < size
		p.reset(text.Bytes())
		mark(&p)
		upTo := text.Len()
		if !last {
			upTo -= margin
		}
		out, written = p.appendMasked(out[:0], written, upTo)
		if _, err := dst.Write(out); err != nil || last {
			return err
		}
		text.Next(written - margin)
		written = margin
	}
}

// reset makes p the passage of raw, reusing its memory.
func (p *passage) reset(raw []byte) {
	solid, places := slices.Grow(p.solid[:0], len(raw)), slices.Grow(p.places[:0], len(raw))
	for i := 0; i < len(raw); {
		if b := raw[i]; b > ' ' && b < utf8.RuneSelf {
			solid, places = append(solid, b), append(places, int32(i))
			i++
			continue
		}
		r, size := utf8.DecodeRune(raw[i:])
		for end := i + size; i < end; i++ {
			if !Layout(r) {
				solid, places = append(solid, raw[i]), append(places, int32(i))
			}
		}
	}
	hidden := slices.Grow(p.hidden[:0], len(raw))[:len(raw)]
	clear(hidden)
	*p = passage{raw: raw, solid: solid, places: places, hidden: hidden}
}

func (p *passage) hide(s span) {
	for _, place := range p.places[s.start:s.end] {
		p.hidden[place] = true
	}
}

// around returns the raw text before s, of s, and after s.
func (p *passage) around(s span) (before, within, after []byte) {
	start, end := p.places[s.start], p.places[s.end-1]+1
	return p.raw[:start], p.raw[start:end], p.raw[end:]
}

// gapBefore returns the layout that stands before a byte of the solid form, other than the first.
func (p *passage) gapBefore(i int) []byte { return p.raw[p.places[i-1]+1 : p.places[i]] }

// firstRow returns s as far as the first layout within it.
func (p *passage) firstRow(s span) span {
	for i := s.start + 1; i < s.end; i++ {
		if len(p.gapBefore(i)) > 0 {
			return span{s.start, i}
		}
	}
	return s
}

// appendMasked appends the characters of raw that begin at from or later and before
// upTo, with an asterisk for each hidden one. It also returns where it stopped.
func (p *passage) appendMasked(out []byte, from, upTo int) ([]byte, int) {
	for from < upTo {
		size := 1
		if p.raw[from] >= utf8.RuneSelf {
			_, size = utf8.DecodeRune(p.raw[from:])
		}
		switch {
		case p.hidden[from] || p.hidden[from+size-1]:
			out = append(out, '*')
		case size == 1:
			out = append(out, p.raw[from])
		default:
			out = append(out, p.raw[from:from+size]...)
		}
		from += size
	}
	return out, from
}
