package terminput_test

import (
	"errors"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/terminput"
)

func TestKeysAreEncoded(t *testing.T) {
	for _, tc := range []struct {
		keys      []backend.Key
		appCursor bool
		want      string
	}{
		{[]backend.Key{backend.Up, backend.Left, backend.Enter}, false, "\x1b[A\x1b[D\r"},
		{[]backend.Key{backend.Up, backend.Left, backend.Enter}, true, "\x1bOA\x1bOD\r"},
		{[]backend.Key{"C-a", "C-z", "M-x", "M-Enter", "M--", "M-é"}, false, "\x01\x1a\x1bx\x1b\r\x1b-\x1bé"},
		{[]backend.Key{"M", "C", "-", "F", "日", "F1", "F12"}, false, "MC-F日\x1bOP\x1b[24~"},
	} {
		if got, err := terminput.KeyBytes(tc.keys, tc.appCursor); string(got) != tc.want || err != nil {
			t.Errorf("KeyBytes(%q, %v) = %q, %v; want %q", tc.keys, tc.appCursor, got, err, tc.want)
		}
	}
	if got, err := terminput.KeyBytes([]backend.Key{"a", "Return"}, false); got != nil || !errors.Is(err, backend.ErrInvalid) {
		t.Errorf("a bad name gave %q, %v", got, err)
	}
}

func TestPasteCannotEndItsOwnBrackets(t *testing.T) {
	for text, want := range map[string]string{"a\nb": "\x1b[200~a\nb\x1b[201~", "": ""} {
		if got, err := terminput.PasteBytes(text, true); string(got) != want || err != nil {
			t.Errorf("PasteBytes(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	if got, err := terminput.PasteBytes("a\x1b[201~\r", true); got != nil || !errors.Is(err, backend.ErrInvalid) {
		t.Errorf("an end of paste gave %q, %v", got, err)
	}
}
