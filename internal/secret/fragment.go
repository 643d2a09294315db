package secret

import (
	"encoding/binary"
	"slices"
)

const (
	// fragmentSize is how many bytes of a secret in a row give it away.
	fragmentSize = 12
	// minRandomBytes is how many of them must look random for a match not to be chance.
	minRandomBytes = 6
	filterBits     = 16
)

type fragment [fragmentSize]byte

// A fragmentSet finds secrets of which only a part appears, as when a screen cuts one off.
type fragmentSet struct {
	// random holds every fragment of every secret, and says whether it looks random.
	random map[fragment]bool
	// filter is set at each fragment's hash. It spares nearly every look-up in the map.
	filter []bool
}

func (f *fragment) hash() uint64 {
	const golden = 0x9E3779B97F4A7C15
	return binary.LittleEndian.Uint64(f[:]) * golden >> (64 - filterBits)
}

func (s *fragmentSet) add(text string) {
	solid, random := analyse(text)
	for i := 0; i+fragmentSize <= len(solid); i++ {
		if s.random == nil {
			s.random, s.filter = map[fragment]bool{}, make([]bool, 1<<filterBits)
		}
		f := fragment(solid[i:])
		randomBytes := slices.DeleteFunc(slices.Clone(random[i:i+fragmentSize]), func(is bool) bool { return !is })
		s.random[f] = s.random[f] || len(randomBytes) >= minRandomBytes
		s.filter[f.hash()] = true
	}
}

// hideIn hides each run of overlapping fragments, unless it is a path, or is only
// ordinary words that were not visibly cut off.
func (s *fragmentSet) hideIn(p *passage) {
	if s.random == nil {
		return
	}
	var run span
	var runIsRandom bool
	endRun := func() {
		if run.end > 0 && (runIsRandom || isAbridged(p.around(run))) && !isPath(p.around(run)) {
			p.hide(run)
		}
	}
	for i := 0; i+fragmentSize <= len(p.solid); i++ {
		f := (*fragment)(p.solid[i:])
		if !s.filter[f.hash()] {
			continue
		}
		random, found := s.random[*f]
		if !found {
			continue
		}
		if i >= run.end {
			endRun()
			run.start, runIsRandom = i, false
		}
		run.end = i + fragmentSize
		runIsRandom = runIsRandom || random
	}
	endRun()
}
