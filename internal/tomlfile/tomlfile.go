// Package tomlfile decodes the TOML files that users write, strictly, with
// errors that name the file and the place.
package tomlfile

import (
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"
)

// maxBytes is the size of the largest file that Decode accepts.
const maxBytes = 1 << 20

// Decode decodes data over v and returns its keys in file order. A key that v has
// no field for is an error if mine returns true for its first part, in lower case.
func Decode(name string, data []byte, v any, mine func(table string) bool) ([]toml.Key, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s: larger than the limit of %d bytes", name, maxBytes)
	}
	// TOML keeps the CRs of a multi-line string, where they would change a pattern.
	meta, err := toml.Decode(strings.ReplaceAll(string(data), "\r\n", "\n"), v)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, key := range meta.Undecoded() {
		if mine(strings.ToLower(key[0])) {
			return nil, fmt.Errorf("%s: unknown key %s", name, key)
		}
	}
	return meta.Keys(), nil
}
