package secret

import (
	"slices"
	"strings"
	"unicode"
)

var (
	// credentialWords count only as whole words, since PATH, AUTHOR and BYPASS hold them too.
	credentialWords = []string{
		"AUTH", "AUTHORIZATION", "BEARER", "COOKIE", "CRED", "CREDS", "DBPASS", "JWT", "KEYS",
		"PASS", "PASSCODE", "PAT", "PSK", "PW", "PWD", "SECRETS", "SSHPASS", "WEBHOOK",
	}
	// credentialEndings also count at the end of a longer word, as in PGPASSWORD and APIKEY.
	credentialEndings = []string{"CREDENTIAL", "CREDENTIALS", "KEY", "PASSPHRASE", "PASSWD", "PASSWORD", "PASSWORDS", "SECRET", "TOKEN"}
	// ordinaryWords end like a credential and are none.
	ordinaryWords = []string{"HOTKEY", "MONKEY", "TURNKEY"}
	// keyOwners, before KEY, make it an identifier and no credential.
	keyOwners = []string{"CACHE", "IDEMPOTENCY", "ISSUE", "PARTITION", "PUBLIC", "SORT", "TASK", "TICKET"}
	// settingWords, at the end of a name, say that its value is about a credential and is not one.
	settingWords = []string{"DIR", "DISABLED", "ENABLED", "FILE", "HELPER", "METHOD", "MODE", "PATH", "PROVIDER", "SOCK", "TYPE", "USER", "USERNAME"}
)

// IsCredentialName reports whether a variable is named like a credential. It goes by
// the name's words, so GH_PAT and dbPass are, and PATH and KEYBOARD are not.
func IsCredentialName(name string) bool {
	words := splitWords(name)
	// Alone, PWD is the working directory.
	if len(words) == 0 || name == "PWD" || slices.Contains(settingWords, words[len(words)-1]) {
		return false
	}
	if n := len(words); n > 1 && words[n-1] == "KEY" && slices.Contains(keyOwners, words[n-2]) {
		words = words[:n-1]
	}
	return slices.ContainsFunc(words, isCredentialWord)
}

func isCredentialWord(word string) bool {
	if slices.Contains(ordinaryWords, word) {
		return false
	}
	endsWith := func(ending string) bool { return strings.HasSuffix(word, ending) }
	return slices.Contains(credentialWords, word) || slices.ContainsFunc(credentialEndings, endsWith)
}

// splitWords returns the words of a name in upper case. A word ends at anything but
// a letter, and before a capital that follows a small letter.
func splitWords(name string) []string {
	var spaced strings.Builder
	var previous rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToUpper(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
