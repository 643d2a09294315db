package herdr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/ptyproc"
	"github.com/panekit/panekit/internal/terminput"
)

// writeChunk is small enough for one request even if JSON escapes every byte as six.
const writeChunk = 128 << 10

// Paste cannot divide a long text: only herdr knows whether the program wants
// brackets, it tells no client, and it would put them round each part.
func (p *pane) Paste(ctx context.Context, text string) error {
	if err := backend.CheckText(text); err != nil || text == "" {
		return p.send(ctx, nil, err)
	}
	return p.send(ctx, []input{{paste: text}}, p.checkLineMode(text))
}

// checkLineMode refuses a line that the terminal would cut. If we cannot open the terminal, the
// text is allowed.
func (p *pane) checkLineMode(text string) error {
	leader, _ := p.program.pids()
	path, err := terminalPath(leader)
	if err == nil && !p.finished() {
		err = ptyproc.CheckLineMode(path, []byte(text))
	}
	if errors.Is(err, ptyproc.ErrLineTooLong) {
		return err
	}
	return nil
}

func (p *pane) Keys(ctx context.Context, keys ...backend.Key) error {
	inputs, err := keyInputs(keys)
	return p.send(ctx, inputs, err)
}

func (p *pane) Write(ctx context.Context, data []byte) error {
	if !utf8.Valid(data) {
		return p.send(ctx, nil, fmt.Errorf("%w: herdr carries only UTF-8", errors.ErrUnsupported))
	}
	var inputs []input
	for len(data) > 0 {
		n := min(len(data), writeChunk)
		for n < len(data) && !utf8.RuneStart(data[n]) {
			n--
		}
		inputs, data = append(inputs, input{raw: string(data[:n])}), data[n:]
	}
	return p.send(ctx, inputs, nil)
}

// An input is what one request sends. Exactly one field is set.
type input struct {
	paste string
	keys  []string
	raw   string
}

func (in input) request(pane string) (request, error) {
	switch {
	case in.paste != "":
		return encode("pane.send_input", params{"pane_id": pane, "text": in.paste})
	case in.keys != nil:
		// Unlike send_keys, this queues all of them or none.
		return encode("pane.send_input", params{"pane_id": pane, "keys": in.keys})
	}
	return encode("pane.send_text", params{"pane_id": pane, "text": in.raw})
}

// keyInputs goes by herdr's names where it has them, as it encodes those for the
// keyboard mode that the program has chosen.
func keyInputs(keys []backend.Key) ([]input, error) {
	var inputs []input
	for _, key := range keys {
		raw, err := terminput.KeyBytes([]backend.Key{key}, false)
		if err != nil {
			return nil, err
		}
		name, last := keyName(key), len(inputs)-1
		switch {
		case name == "":
			inputs = append(inputs, input{raw: string(raw)})
		case last >= 0 && inputs[last].keys != nil:
			inputs[last].keys = append(inputs[last].keys, name)
		default:
			inputs = append(inputs, input{keys: []string{name}})
		}
	}
	return inputs, nil
}

// keyName returns herdr's name for a valid key, or "" if it has none.
func keyName(key backend.Key) string {
	switch key {
	case backend.Home, backend.End, backend.PageUp, backend.PageDown, backend.Delete:
		return ""
	case backend.Backspace:
		return "backspace"
	case backend.BackTab:
		return "shift+tab"
	case " ":
		return "space"
	case "+":
		return "plus"
	}
	if rest, ok := strings.CutPrefix(string(key), "M-"); ok {
		return "alt+" + keyName(backend.Key(rest))
	}
	if letter, ok := strings.CutPrefix(string(key), "C-"); ok {
		return "ctrl+" + letter
	}
	if utf8.RuneCountInString(string(key)) == 1 {
		return string(key)
	}
	return strings.ToLower(string(key))
}

// send delivers inputs, unless invalid says why they are bad.
func (p *pane) send(ctx context.Context, inputs []input, invalid error) error {
	if err := cmp.Or(p.Err(), invalid, ctx.Err()); err != nil {
		return p.notSent(err)
	}
	if p.Do(ctx, p.typing.Lock) != nil {
		return p.notSent(cmp.Or(p.Err(), ctx.Err()))
	}
	if err := p.b.beginTask(); err != nil {
		p.typing.Unlock()
		return p.notSent(err)
	}
	// herdr serves each request on a thread of its own, so a later request can overtake an earlier
	// one. The lock is therefore kept until herdr answers, even if the caller has given up.
	result := make(chan error, 1)
	go func() {
		defer p.b.tasks.Done()
		defer p.typing.Unlock()
		result <- p.deliver(ctx, inputs)
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return p.maybeSent(ctx.Err())
	case <-p.Done():
		return p.maybeSent(p.Err())
	}
}

func (p *pane) deliver(ctx context.Context, inputs []input) error {
	at, err := p.ready(ctx)
	if err != nil {
		return p.notSent(err)
	}
	for i, in := range inputs {
		err := p.deliverOne(ctx, at, in)
		switch {
		case err == nil:
		case i == 0 && hadNoEffect(err):
			return p.notSent(err)
		default:
			return p.maybeSent(err)
		}
	}
	return nil
}

// deliverOne makes one request. Once that has begun, only Close can interrupt it.
func (p *pane) deliverOne(ctx context.Context, at location, in input) error {
	req, err := in.request(at.pane.ID)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return unsent{err}
	}
	_, err = at.do(p.b.life, req, "ok")
	if closed(err) {
		return fmt.Errorf("%w: %w", backend.ErrExited, err)
	}
	return err
}

// ready returns where input goes, if the program is there to read it. While the
// server is the same, the pane's id cannot have passed to another terminal.
func (p *pane) ready(ctx context.Context) (at location, err error) {
	if p.finished() {
		return at, p.ended()
	}
	at = p.location()
	if identifySocket(at.socket) != at.run {
		if at, err = p.probe(ctx); err != nil {
			return at, err
		}
	}
	exit, ended, err := p.program.exit(ctx, at)
	if ended {
		err = fmt.Errorf("%w with %v", backend.ErrExited, exit)
	} else if closed(err) {
		err = fmt.Errorf("%w: %w", backend.ErrExited, err)
	}
	return at, err
}

func (p *pane) notSent(err error) error {
	return fmt.Errorf("input for the herdr pane %s was %w: %w", p.ref.Pane, backend.ErrNotSent, err)
}

func (p *pane) maybeSent(err error) error {
	return fmt.Errorf("input for the herdr pane %s may have arrived: %w", p.ref.Pane, err)
}
