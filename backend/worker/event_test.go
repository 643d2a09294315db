package worker

import (
	"slices"
	"strconv"
	"testing"
)

func TestReaderWhoFellBehindIsToldSo(t *testing.T) {
	var log eventLog
	for i := range 2 * keptEvents {
		log.add(Event{Type: EventWarning, Message: strconv.Itoa(i)})
	}
	log.add(Event{Type: EventResult})
	got := slices.Collect(log.all(t.Context()))
	if len(got) != 1+keptEvents || got[0].Type != EventMissed || got[1].Message != strconv.Itoa(keptEvents+1) {
		t.Errorf("got %d events, starting %+v", len(got), got[:2])
	}
}
