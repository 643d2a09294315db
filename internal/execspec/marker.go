package execspec

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"strings"
)

// MarkerVar is the variable whose value tells which pane a process came from.
const MarkerVar = "PANEKIT_PANE"

const (
	digits       = "0123456789"
	alphanumeric = digits + "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// NewMarker returns a random marker.
func NewMarker() string { return rand.Text() }

// CheckMarker returns an error matching backend.ErrInvalid unless marker is 16
// to 64 letters and digits. A shorter one could be a stranger's by chance.
func CheckMarker(marker string) error {
	if len(marker) < 16 || len(marker) > 64 || strings.Trim(marker, alphanumeric) != "" {
		return invalid("the marker %.80q is not 16 to 64 ASCII letters and digits", marker)
	}
	return nil
}

// A LimitTag is a marker in the form of a soft limit on file locks. Linux does not enforce
// that limit, but hands it down through fork, exec and setsid, so it stays with a
// process that clears or overwrites its environment. Under a finite hard limit, and
// on macOS, programs get none.
type LimitTag uint64

// limitTagFloor puts every limit tag far above any limit that is meant as one, and below "unlimited".
const limitTagFloor = 1 << 62

// LimitTagOf returns marker's limit tag, from which the marker cannot be told.
// A pane may outlive the build that opened it, so the formula must stay as it is.
func LimitTagOf(marker string) LimitTag {
	sum := sha256.Sum256([]byte(marker))
	return LimitTag(limitTagFloor + binary.BigEndian.Uint64(sum[:])%limitTagFloor)
}

// Valid reports whether a limit is some marker's limit tag.
func (b LimitTag) Valid() bool { return b/limitTagFloor == 1 }
