package worker

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"strings"
)

// DeriveID returns an id that is the same for the same task in the same scope, and
// differs otherwise. [Task.ID] says what makes a task; its own value does not count.
// The scope names a group of tasks, such as their file. It also salts the id, which
// depends on the values of passed variables.
func DeriveID(scope string, t Task) (string, error) {
	if err := t.setDefaults(); err != nil {
		return "", err
	}
	if len(t.command()) == 0 {
		return "", invalid("the task has no command, and the profile %q names none", t.Agent.Name)
	}
	dir, _ := resolveDir(t.Dir) // A stored outcome outlives its directory.
	// A field that is added to identity must be left out of its JSON when empty, or every id changes.
	fields, err := json.Marshal([]any{t.Agent.Name, dir, t.promptDigest(), t.program(), t.Permission, identityOf(&t, scope)})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(fields)), nil
}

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
