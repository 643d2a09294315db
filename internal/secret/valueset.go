package secret

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const (
	// endingSize is how many of a value's last bytes serve to look it up.
	endingSize = 8
	filterBits = 16
)

// A filter rules out nearly every key that is not in a map, at less cost than a look-up.
type filter [1 << filterBits]bool

// at returns the filter's entry for the first eight bytes of key.
func (f *filter) at(key []byte) *bool {
	const golden = 0x9E3779B97F4A7C15
	return &f[binary.LittleEndian.Uint64(key)*golden>>(64-filterBits)]
}

type ending [endingSize]byte

// A valueSet finds whole secrets. It finds any number of long ones in one pass over a text.
type valueSet struct {
	// byEnding holds the long values. It goes by their ends because one provider's keys all begin alike.
	byEnding map[ending][]value
	filter   *filter
	// short holds the values of fewer than endingSize bytes, which are rare.
	short []value
	// longest is the length of the longest value.
	longest int
}

// add adds v, and reports whether it is new.
func (s *valueSet) add(v value) bool {
	s.longest = max(s.longest, len(v.solid))
	if len(v.solid) < endingSize {
		if slices.ContainsFunc(s.short, v.equal) {
			return false
		}
		s.short = append(s.short, v)
		return true
	}
	key := ending(v.solid[len(v.solid)-endingSize:])
	if slices.ContainsFunc(s.byEnding[key], v.equal) {
		return false
	}
	if s.byEnding == nil {
		s.byEnding, s.filter = map[ending][]value{}, &filter{}
	}
	s.byEnding[key] = append(s.byEnding[key], v)
	*s.filter.at(key[:]) = true
	return true
}

func (s *valueSet) hideIn(p *passage) {
	for _, v := range s.short {
		v.hideEach(p)
	}
	if s.byEnding == nil {
		return
	}
	for end := endingSize; end <= len(p.solid); end++ {
		key := p.solid[end-endingSize : end]
		if !*s.filter.at(key) {
			continue
		}
		for _, v := range s.byEnding[ending(key)] {
			if bytes.HasSuffix(p.solid[:end], v.solid) {
				v.hideAt(p, span{end - len(v.solid), end})
			}
		}
	}
}
