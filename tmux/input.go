package tmux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/ptyproc"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/tmux/internal/control"
)

// keysPerCommand is well under the number of words that overflows tmux's parser.
const keysPerCommand = 500

// inputBlocked is true where input would be dropped, would reach other panes, or, pasted
// into a dead pane, would crash tmux before 3.4.
const inputBlocked = "#{||:#{||:#{pane_dead},#{pane_input_off}},#{&&:#{pane_synchronized},#{!=:#{window_panes},1}}}"

const refusal = "panekit-refuses-input"

// maxGuardTries is how often input is tried while the guard fails. The guard also fails when tmux
// gives up on its condition (see [control.Overdue]), and that passes.
const maxGuardTries = 3

func failedGuard(err error) bool {
	failure, ok := errors.AsType[*control.Refusal](err)
	return ok && strings.Contains(failure.Message, refusal)
}

// A delivery is a script that types, and the index of its first command that does.
type delivery struct {
	script *control.Script
	types  int
}

// begin adds the commands that precede typing. It leaves copy mode, in which tmux would drop keys
// and leave out a paste's brackets.
//
// Before that comes the guard. If input is blocked, or tmux gives up on the condition, the guard
// runs a command that does not exist. That fails the whole line.
func (d *delivery) begin(p *pane) *control.Script {
	pane, guard := p.f.ref.Pane, []string{"#{?" + inputBlocked + ",0,1}", "", refusal}
	if p.f.launch != nil && !p.server.version.givesUpOnFormats() {
		// Open has turned off synchronize-panes and remain-on-exit, so this cheaper condition is enough.
		guard = []string{"#{pane_input_off}", refusal}
	}
	d.script.Add(append([]string{"if-shell", "-F", "-t", pane}, guard...)...).Add("copy-mode", "-q", "-t", pane)
	d.types = d.script.Len()
	return d.script
}

func (p *pane) Keys(ctx context.Context, keys ...backend.Key) error {
	names := make([]string, 0, len(keys))
	var invalid error
	for _, key := range keys {
		if invalid == nil {
			invalid = key.Validate()
		}
		name, meta := strings.CutPrefix(string(key), "M-")
		if meta && name != "" && name[0] >= utf8.RuneSelf {
			// tmux would type "M-" before a character that its C library does not know.
			names = append(names, string(backend.Escape), name)
		} else {
			names = append(names, string(key))
		}
	}
	return p.send(ctx, invalid, len(keys), func(ctx context.Context, cs *controlSession) (bool, error) {
		d := delivery{script: new(control.Script)}
		d.begin(p)
		for chunk := range slices.Chunk(names, keysPerCommand) {
			d.script.Add(append([]string{"send-keys", "-t", p.f.ref.Pane, "--"}, chunk...)...)
		}
		return p.deliver(ctx, cs, d)
	})
}

func (p *pane) Paste(ctx context.Context, text string) error {
	return p.send(ctx, backend.CheckText(text), len(text), func(ctx context.Context, cs *controlSession) (bool, error) {
		data := []byte(text)
		// A terminal that we cannot open is no reason to refuse.
		if err := ptyproc.CheckLineMode(p.f.tty, data); errors.Is(err, ptyproc.ErrLineTooLong) {
			return false, err
		}
		return p.paste(ctx, cs, data, "-p")
	})
}

func (p *pane) Write(ctx context.Context, data []byte) error {
	return p.send(ctx, nil, len(data), func(ctx context.Context, cs *controlSession) (bool, error) {
		return p.paste(ctx, cs, data)
	})
}

// paste goes through a file, as tmux logs its commands and cannot parse a NUL.
func (p *pane) paste(ctx context.Context, cs *controlSession, data []byte, flags ...string) (sent bool, err error) {
	buffer := cs.name + "." + strconv.FormatUint(cs.pastes.Add(1), 10)
	file := filepath.Join(cs.files, buffer)
	defer os.Remove(file)
	// The directory may have been removed since we connected.
	if err := errors.Join(launcher.MakeRuntimeDir(p.b.address.RuntimeDir), statefile.MkdirAll(cs.files)); err != nil {
		return false, err
	}
	if err := os.WriteFile(file, data, 0o600); err != nil {
		return false, err
	}
	if cs.version.rewritesPastes() {
		flags = append(flags, "-S")
	}
	d := delivery{script: new(control.Script).Add("load-buffer", "-b", buffer, control.Literal(file))}
	d.begin(p).Add(append([]string{"paste-buffer", "-d", "-r", "-b", buffer, "-t", p.f.ref.Pane}, flags...)...)
	unlockDir := p.b.lockDir(ctx, cs.server, (*flock.Flock).TryRLockContext)
	defer unlockDir()
	if sent, err = p.deliver(ctx, cs, d); err != nil {
		cs.sendBestEffort("delete-buffer", "-b", buffer)
	}
	return sent, err
}

// send runs try once the pane can take input, unless invalid is set or size is 0. try reports
// whether any of the input may have reached the pane.
func (p *pane) send(ctx context.Context, invalid error, size int, try func(context.Context, *controlSession) (sent bool, err error)) error {
	sent := false
	err := p.Do(ctx, func(ctx context.Context) error {
		if invalid != nil {
			return invalid
		}
		if err := p.f.typing.Lock(ctx); err != nil {
			return err
		}
		defer p.f.typing.Unlock()
		if err := p.endCause(); err != nil || size == 0 {
			return err
		}
		return p.withControlSession(ctx, func(cs *controlSession) (err error) {
			sent, err = try(ctx, cs)
			return err
		})
	})
	switch {
	case err == nil:
		return nil
	case sent:
		return fmt.Errorf("type into tmux pane %s: the input may have arrived: %w", p.f.ref.Pane, err)
	}
	return fmt.Errorf("type into tmux pane %s: %w: %w", p.f.ref.Pane, backend.ErrNotSent, err)
}

func (p *pane) deliver(ctx context.Context, cs *controlSession, d delivery) (sent bool, err error) {
	// If a stalled server got the input, we could not tell whether it was typed. So we first wait for
	// an answer to a ping.
	if cs.conn.Stalled() {
		if _, err := cs.conn.Do(ctx, cs.conn.Ping()); err != nil {
			return false, err
		}
	}
	if p.adopted != nil {
		if err := p.adopted.hasTerminal(); err != nil {
			return false, err
		}
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	_, err = cs.conn.Do(ctx, d.script)
	for tries := 1; failedGuard(err) && tries < maxGuardTries; tries++ {
		_, err = cs.conn.Do(ctx, d.script)
	}
	failure, refused := errors.AsType[*control.Refusal](err)
	if !refused {
		return !errors.Is(err, control.ErrUnsent), err
	}
	if p.refresh(ctx) == nil && p.endCause() != nil {
		err = p.endCause()
	} else if failedGuard(err) {
		err = errors.New("the pane is synchronised with others or has its input off; turn off synchronize-panes, or run select-pane -e")
	}
	return failure.Index > d.types, err
}
