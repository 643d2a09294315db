package backendtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend"
)

// recorder starts a puppet that sets modes, and records its input in a file of the pane's name.
func (h *harness) recorder(name, modes string) backend.Pane {
	h.Helper()
	return h.start(name, move{Record: h.path(name)}, move{Print: modes})
}

// longestPrompt is in bytes.
const longestPrompt = 1 << 20

// longText returns size bytes of text that grows when it is quoted.
func longText(size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size-100; i++ {
		fmt.Fprintf(&text, "%d\t\"日本語\" \\ '$(x)' 🚀\n", i)
	}
	return text.String() + strings.Repeat(".", size-text.Len())
}

func pasteIsExact(h *harness) {
	texts := []string{"Enter", "C-c", "-n", "a;", "one\ntwo\r\nthree\rfour\n", "#{pane_id} $HOME `x` ~ %end 1 1 1", longText(cmp.Or(h.MaxPaste, longestPrompt))}
	for _, mode := range []struct{ name, set, start, end string }{
		{"bracketed", pasteOn, pasteStart, pasteEnd},
		{"bare", pasteOn + pasteOff, "", ""},
	} {
		pane := h.recorder(mode.name, mode.set)
		if h.MaxPaste > 0 {
			h.is("a paste past the limit", pane.Paste(h.ctx, longText(longestPrompt)), backend.ErrInvalid, backend.ErrNotSent)
		}
		want := ""
		for _, text := range texts {
			h.ok(pane.Paste(h.ctx, text))
			want += mode.start + text + mode.end
		}
		h.sameBytes(mode.name+" pastes", h.received(pane, mode.name), want)
	}
}

func badInputSendsNothing(h *harness) {
	pane := h.recorder("input", pasteOn)
	for _, text := range []string{"a" + pasteEnd + "\rb", "a\x00", "a\x03", "a\x7f", "a\u009b201~", "a\xff"} {
		h.is(fmt.Sprintf("Paste(%q)", text), pane.Paste(h.ctx, text), backend.ErrInvalid, backend.ErrNotSent)
	}
	for _, key := range []backend.Key{"", "NoSuchKey", "enter", "C-", "\n", "-l"} {
		h.is(fmt.Sprintf("Keys with %q", key), pane.Keys(h.ctx, "a", backend.Enter, key, "b"), backend.ErrInvalid, backend.ErrNotSent)
	}
	h.ok(pane.Keys(h.ctx))
	h.ok(pane.Write(h.ctx, nil))
	h.equal("the input", h.received(pane, "input"), "")
}

func keysAreEncoded(h *harness) {
	// Where terminals differ, a key has several right encodings.
	type encodings map[backend.Key][]string
	h.encodes("normal", "", encodings{
		backend.Enter: {"\r"}, backend.Escape: {"\x1b"}, backend.Tab: {"\t"}, backend.BackTab: {"\x1b[Z"},
		backend.Backspace: {"\x7f"}, backend.Delete: {"\x1b[3~"}, backend.Space: {" "},
		backend.Up: {"\x1b[A"}, backend.Down: {"\x1b[B"}, backend.Right: {"\x1b[C"}, backend.Left: {"\x1b[D"},
		backend.Home: {"\x1b[H", "\x1b[1~", "\x1bOH"}, backend.End: {"\x1b[F", "\x1b[4~", "\x1bOF"},
		backend.PageUp: {"\x1b[5~"}, backend.PageDown: {"\x1b[6~"},
		"F1": {"\x1bOP", "\x1b[11~"}, "F5": {"\x1b[15~"}, "F12": {"\x1b[24~"},
		"C-a": {"\x01"}, "C-c": {"\x03"}, "C-z": {"\x1a"}, "M-Enter": {"\x1b\r"}, "M-x": {"\x1bx"},
		"y": {"y"}, "Y": {"Y"}, "1": {"1"}, ";": {";"}, "-": {"-"}, "+": {"+"}, "#": {"#"}, "'": {"'"}, `\`: {`\`}, "é": {"é"}, "日": {"日"},
	})
	h.encodes("application", "\x1b[?1h", encodings{
		backend.Up: {"\x1bOA"}, backend.Down: {"\x1bOB"}, backend.Right: {"\x1bOC"}, backend.Left: {"\x1bOD"},
	})
}

func (h *harness) encodes(name, modes string, want map[backend.Key][]string) {
	h.Helper()
	pane := h.recorder(name, modes)
	var keys []backend.Key
	for key := range want {
		keys = append(keys, key, "z")
	}
	h.ok(pane.Keys(h.ctx, keys...))
	got := strings.Split(h.received(pane, name), "z")
	if len(got) != len(want)+1 {
		h.Fatalf("the keys %q arrived as %q", keys, got)
	}
	for i := range len(want) {
		if key := keys[2*i]; !slices.Contains(want[key], got[i]) {
			h.Errorf("in %s mode the key %s arrived as %q, want one of %q", name, key, got[i], want[key])
		}
	}
}

func inputKeepsItsOrder(h *harness) {
	pane := h.recorder("input", pasteOn)
	var ascii []byte
	for b := range byte(128) {
		ascii = append(ascii, b)
	}
	want := ""
	for i := range 10 {
		text := fmt.Sprint(i, "日本")
		h.ok(pane.Paste(h.ctx, text))
		h.ok(pane.Keys(h.ctx, backend.Enter))
		h.ok(pane.Write(h.ctx, append(ascii, text...)))
		want += pasteStart + text + pasteEnd + "\r" + string(ascii) + text
	}
	// A transport that carries only text may refuse other bytes, but not change them.
	if err := pane.Write(h.ctx, []byte("\xff\x80")); err == nil {
		want += "\xff\x80"
	} else {
		h.is("Write of bytes that are not UTF-8", err, errors.ErrUnsupported, backend.ErrNotSent)
	}
	h.sameBytes("the input", h.received(pane, "input"), want)
}

func concurrentPastesDoNotInterleave(h *harness) {
	left, right := h.recorder("left", pasteOn), h.recorder("right", pasteOn)
	handles := []backend.Pane{left, right, must(h.b.Attach(h.ctx, left.Ref()))(h)}
	const size = 40_000
	want := map[string][]string{}
	var group errgroup.Group
	for i, letter := range strings.Split("abcdefghi", "") {
		pane := handles[i%len(handles)]
		want[pane.Ref().Name] = append(want[pane.Ref().Name], letter)
		group.Go(func() error { return pane.Paste(h.ctx, strings.Repeat(letter, size)) })
	}
	h.ok(group.Wait())
	for _, pane := range handles[:2] {
		name := pane.Ref().Name
		got := strings.SplitAfter(h.received(pane, name), pasteEnd)
		slices.Sort(got)
		whole := ""
		for _, letter := range want[name] {
			whole += pasteStart + strings.Repeat(letter, size) + pasteEnd
		}
		h.sameBytes("the sorted pastes of the "+name+" pane", strings.Join(got, ""), whole)
	}
}

func inputAfterExitRunsNothing(h *harness) {
	const command = "touch ran\n"
	pane := h.open("job", move{Print: ready}, move{Await: h.path("gate")}, exit(0))
	h.shows(pane, ready)
	// The program leaves this unread, for whatever has the terminal next.
	h.ok(pane.Write(h.ctx, []byte(command)))
	h.touch("gate")
	h.exits(pane, 0)
	h.refusesInput(h.ctx, pane, command, backend.ErrExited)
	h.ok(sleep(h.ctx, moment))
	h.ok(pane.Destroy(h.ctx))
	if exists(h.path("ran")) {
		h.Error("a shell ran the input")
	}
}

func unreadPasteCanBeGivenUp(h *harness) {
	pane := h.open("deaf", move{Print: ready}, move{Await: h.path("gate")}, move{Record: h.path("input")})
	h.shows(pane, ready)
	text := strings.Repeat("x", min(1<<18, cmp.Or(h.MaxPaste, longestPrompt)))
	err := pane.Paste(h.briefly(), text)
	h.shows(pane, ready)
	h.alive(pane)
	h.touch("gate")
	switch got := h.received(pane, "input"); {
	case err == nil:
		h.sameBytes("a paste that succeeded", got, text)
	case errors.Is(err, backend.ErrNotSent):
		h.sameBytes("a paste that was not sent", got, "")
	case !strings.HasPrefix(text, got):
		h.sameBytes("a paste that failed", got, text)
	}
}
