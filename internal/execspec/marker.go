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

// A Brand is a marker in the form of a soft limit on file locks. Linux does not enforce
// that limit, but hands it down through fork, exec and setsid, so it stays with a
// process that clears or overwrites its environment. Under a finite hard limit, and
// on macOS, programs get none.
type Brand uint64

// brandFloor puts every brand far above any limit that is meant as one, and below "unlimited".
const brandFloor = 1 << 62

// BrandOf returns marker's brand, from which the marker cannot be told.
// A pane may outlive the build that opened it, so the formula must stay as it is.
func BrandOf(marker string) Brand {
	sum := sha256.Sum256([]byte(marker))
	return Brand(brandFloor + binary.BigEndian.Uint64(sum[:])%brandFloor)
}

// Valid reports whether a limit is some marker's brand.
func (b Brand) Valid() bool { return b/brandFloor == 1 }
