package secret_test

import (
	"testing"

	"github.com/panekit/panekit/internal/secret"
)

func TestMaskHidesAnyTellingPiece(t *testing.T) {
	t.Setenv("INHERITED_token", "from-our-environment")
	m := secret.New(map[string]string{
		"API_KEY": "sk-0123456789abcdefghij", "PASSWORD": "hunter22", "SHORT_KEY": "abc", "PLAIN": "nothing-to-hide-here",
	}, []string{"pin1"})
	for text, want := range map[string]string{
		"key sk-0123456789abcdefghij.":    "key ***********************.",
		"ends ...89abcdefghij":            "ends ...************",
		"eleven 9abcdefghij":              "eleven 9abcdefghij",
		"│ sk-01234 │\n│ 56789ab  │":      "│ ******** │\n│ *******  │",
		"hunter22 hunter2":                "******** hunter2",
		"abc nothing-to-hide-here é pin1": "abc nothing-to-hide-here é ****",
		"from-our-environment":            "********************",
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
}
