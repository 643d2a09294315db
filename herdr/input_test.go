package herdr_test

import (
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

const record = "stty raw -echo; echo ready; cat >input"

func (r *rig) receives(pane backend.Pane, want string) {
	r.Helper()
	r.ok(pane.Write(r.ctx, []byte("<end>")))
	r.eventually("the input has arrived", func() bool { return strings.HasSuffix(r.read("input"), "<end>") })
	if got := strings.TrimSuffix(r.read("input"), "<end>"); got != want {
		r.Errorf("the program read %d bytes, %.300q; want %d, %.300q", len(got), got, len(want), want)
	}
}

func TestEveryCharacterIsAKey(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane := r.open("job", record)
	var keys []backend.Key
	want := ""
	for _, char := range " !\"#$%&'()*+,-./09:;<=>?@AFZ[\\]^_`afz{|}~éÉßİ日🚀" {
		keys = append(keys, backend.Key(char), "M-"+backend.Key(char))
		want += string(char) + "\x1b" + string(char)
	}
	r.ok(pane.Keys(r.ctx, keys...))
	r.receives(pane, want)
}

func TestInputPastOneRequest(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane := r.open("job", record)
	r.is("a paste that JSON doubles", pane.Paste(r.ctx, strings.Repeat("\n", 600_000)), backend.ErrInvalid, backend.ErrNotSent)
	longest := strings.Repeat("<", 1<<20-200)
	r.ok(pane.Paste(r.ctx, longest))
	raw := strings.Repeat("\x01\x02日", 80_000)
	r.ok(pane.Write(r.ctx, []byte(raw)))
	r.receives(pane, longest+raw)
}

func TestALineThatLineModeWouldCutIsRefused(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane := r.open("job", echo)
	r.is("a long line", pane.Paste(r.ctx, strings.Repeat("x", 5000)+"\n"), backend.ErrNotSent)
	r.ok(pane.Paste(r.ctx, "short\n"))
	r.shows(pane, "got short")
}
