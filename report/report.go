package report

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"
)

// SealedBy says on what grounds a report was taken to be whole. A report that another
// release sealed may have a value that is not listed here.
type SealedBy string

// The values of a [SealedBy]. Only the first is the agent's own word.
const (
	// ByAgent is a file that ended with its end line.
	ByAgent SealedBy = "agent"
	// ByTurnEnd is a file with no end line that stood after the agent's turn ended well.
	ByTurnEnd SealedBy = "turn-end"
	// ByStdout is the output of a headless run that succeeded.
	ByStdout SealedBy = "stdout"
)

// A Report is a sealed answer. In JSON it has body, digest, sealed_by, sealed_at
// and path. A JSON string cannot hold invalid UTF-8, so such a body has U+FFFD
// there and its exact bytes in body_base64.
type Report struct {
	// Body is what the agent wrote, less every end line and its decoration. The rest is unaltered.
	Body []byte
	// Digest is "sha256:" and the body's hash in hex.
	Digest   string
	SealedBy SealedBy
	SealedAt time.Time
	// Path is the stored copy, which holds exactly Body.
	Path string
}

type reportJSON struct {
	Body     string    `json:"body"`
	Exact    []byte    `json:"body_base64,omitempty"`
	Digest   string    `json:"digest"`
	SealedBy SealedBy  `json:"sealed_by"`
	SealedAt time.Time `json:"sealed_at"`
	Path     string    `json:"path"`
}

// MarshalJSON implements [json.Marshaler].
func (r Report) MarshalJSON() ([]byte, error) {
	wire := reportJSON{Body: string(r.Body), Digest: r.Digest, SealedBy: r.SealedBy, SealedAt: r.SealedAt, Path: r.Path}
	if !utf8.Valid(r.Body) {
		wire.Exact = r.Body
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // That is for the caller's encoder to decide.
	err := encoder.Encode(wire)
	return out.Bytes(), err
}

// UnmarshalJSON implements [json.Unmarshaler]. It does not check the digest.
func (r *Report) UnmarshalJSON(data []byte) error {
	var wire reportJSON
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	*r = Report{Body: wire.Exact, Digest: wire.Digest, SealedBy: wire.SealedBy, SealedAt: wire.SealedAt, Path: wire.Path}
	if r.Body == nil && wire.Body != "" {
		r.Body = []byte(wire.Body)
	}
	return nil
}

func digest(body []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(body)) }
