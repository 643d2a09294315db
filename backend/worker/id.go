package worker

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

// A generated id is random characters and then check characters, which tell it from
// an id that a person chose.
const (
	idRandomLength = 9
	idCheckLength  = 3
	idLength       = idRandomLength + idCheckLength
	// shortestIDPrefix is how much of a generated id must be given to stand for it.
	shortestIDPrefix = 4
)

func generateID() string { return withCheck(strings.ToLower(rand.Text()[:idRandomLength])) }

func withCheck(random string) string {
	sum := sha256.Sum256([]byte(random))
	return random + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:idCheckLength])
}

func isGeneratedID(id string) bool {
	return len(id) == idLength && id == withCheck(id[:idRandomLength])
}
