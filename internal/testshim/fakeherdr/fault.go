package fakeherdr

// A Fault is a misbehaviour that only the fake can be asked for.
type Fault string

// The values of a [Fault].
const (
	// Hang stops the main loop, so that only ping is answered.
	Hang Fault = "hang"
	// Resume ends a Hang. The requests that have waited are then carried out.
	Resume Fault = "resume"
	// DropStreams ends every observer's stream without a closing record.
	DropStreams Fault = "drop streams"
	// SkipFrame loses the next frame on its way to each observer.
	SkipFrame Fault = "skip frame"
)

const faultMethod = "fake.inject"

// Inject makes the fake misbehave.
func (h *Herdr) Inject(fault Fault) {
	h.t.Helper()
	h.Call(faultMethod, object{"fault": fault}, nil)
}

func (s *server) inject(p params) (object, error) {
	s.main.Lock()
	defer s.main.Unlock()
	switch p.Fault {
	case Hang, Resume:
		s.hung = p.Fault == Hang
		s.resumed.Broadcast()
	case DropStreams:
		s.closeStreams(nil, "")
	case SkipFrame:
		for o := range s.observers {
			o.skip.Store(true)
		}
	}
	return ok()
}
