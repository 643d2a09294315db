package launch

import (
	"crypto/rand"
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
