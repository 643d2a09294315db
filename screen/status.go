package screen

import (
	"encoding/base64"
	"slices"
	"strings"
)

const maxStatusRecords = 32

// A statusRecord is the latest OSC 7501 report for one id. The empty id is the program
// as a whole; the others are paths that name its parts.
type statusRecord struct {
	id, state, kind, app, message string
}

// statusReports holds the live records, oldest first.
type statusReports struct {
	records     []statusRecord
	seq, worked uint64
}

// add takes the body of a report, key=value:key=value. One with no known state is ignored.
func (s *statusReports) add(body string) {
	r := parseStatusRecord(body)
	switch r.state {
	case "clear":
		s.seq++
		s.clear(r.id)
	case "idle", "working", "blocked", "done", "error":
		s.seq++
		s.records = slices.DeleteFunc(s.records, func(old statusRecord) bool { return old.id == r.id })
		if len(s.records) == maxStatusRecords {
			s.evict()
		}
		s.records = append(s.records, r)
		if r.state == "working" && s.leading().id == r.id {
			s.worked = s.seq
		}
	}
}

func parseStatusRecord(body string) statusRecord {
	var r statusRecord
	for pair := range strings.SplitSeq(printableText(body), ":") {
		switch key, value, _ := strings.Cut(pair, "="); key {
		case "id":
			r.id = value
		case "state":
			r.state = value
		case "kind":
			r.kind = value
		case "app":
			r.app = value
		case "msg":
			// The state matters more than its message, so a bad message is only left out.
			if text, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "=")); err == nil {
				r.message = printableText(string(text))
			}
		}
	}
	return r
}

// clear removes a record and those beneath it.
func (s *statusReports) clear(id string) {
	s.records = slices.DeleteFunc(s.records, func(r statusRecord) bool {
		return id == "" || r.id == id || strings.HasPrefix(r.id, id+"/")
	})
}

// evict drops the oldest part, sparing the blocked ones while it can.
func (s *statusReports) evict() {
	i := slices.IndexFunc(s.records, func(r statusRecord) bool { return r.id != "" && r.state != "blocked" })
	if i < 0 {
		i = slices.IndexFunc(s.records, func(r statusRecord) bool { return r.id != "" })
	}
	s.records = slices.Delete(s.records, i, i+1)
}

// leading is the record that speaks for the program: its own, so that a part which is
// done does not end a turn, or else the newest.
func (s *statusReports) leading() statusRecord {
	var r statusRecord
	for _, r = range s.records {
		if r.id == "" {
			break
		}
	}
	return r
}

func (s *statusReports) status() Status {
	shown := s.leading()
	for _, r := range s.records {
		if r.state == "blocked" {
			shown = r
		}
	}
	return Status{State: shown.state, Kind: shown.kind, App: shown.app, Message: shown.message, Seq: s.seq, Worked: s.worked}
}
