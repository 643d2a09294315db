package secret

import "slices"

const (
	// fragmentSize is how many bytes of a secret in a row give it away.
	fragmentSize = 12
	// minRandomBytes is how many of them must look random for a match not to be chance.
	minRandomBytes = 6
)

type fragment [fragmentSize]byte

// A fragmentSet finds secrets of which only a part appears, as when a screen cuts one off.
type fragmentSet struct {
	// random holds every fragment of every secret, and says whether it looks random.
	random map[fragment]bool
	filter *filter
}

func (s *fragmentSet) add(text string) {
	solid, random := analyse(text)
	for i := 0; i+fragmentSize <= len(solid); i++ {
		if s.random == nil {
			s.random, s.filter = map[fragment]bool{}, &filter{}
		}
		f := fragment(solid[i:])
		randomBytes := slices.DeleteFunc(slices.Clone(random[i:i+fragmentSize]), func(is bool) bool { return !is })
		s.random[f] = s.random[f] || len(randomBytes) >= minRandomBytes
		*s.filter.at(f[:]) = true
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
		if !*s.filter.at(f[:]) {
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
