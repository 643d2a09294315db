package tmux

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/layout"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/tmux/internal/control"
)

// Open starts spec's program in a new pane, or returns the live pane of that name.
// [backend.Beside] fails with [errors.ErrUnsupported] unless this process runs in a
// pane of the backend's server: see [EnclosingSocket].
//
// The program gets its pane's TMUX_PANE. On a private server it gets no TMUX, so
// that its own use of tmux cannot end the server or keep it running.
func (b *Backend) Open(ctx context.Context, spec backend.Spec) (backend.Pane, error) {
	cmd, err := execspec.Resolve(spec)
	if err != nil {
		return nil, err
	}
	o := &opening{spec: spec, cmd: cmd}
	r := mayStart
	if spec.Placement == backend.Beside {
		r = joinOnly
		err = b.checkEnclosing()
	}
	var p *pane
	if err == nil {
		err = b.withControlSession(ctx, r, func(cs *controlSession) (err error) {
			o.controlSession = cs
			p, err = o.open(ctx)
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("open tmux pane %q: %w", spec.Name, err)
	}
	return p, nil
}

// An opening is one call of Open.
type opening struct {
	*controlSession
	spec backend.Spec
	cmd  execspec.Command
	tag  tag
	// session is the one that the pane starts in.
	session string
	place   placement
}

func (o *opening) open(ctx context.Context) (*pane, error) {
	for {
		p, taken, err := o.createUnlessTaken(ctx)
		if err != nil {
			return nil, err
		}
		if p != nil {
			return p, o.awaitStart(ctx, p)
		}
		p, err = o.attach(ctx, o.b.ref(taken))
		if errors.Is(err, backend.ErrGone) {
			continue
		}
		if err != nil {
			return nil, err
		}
		switch life := p.Liveness(ctx); life.State {
		case backend.Alive:
			return p, nil
		case backend.Dead:
			err = p.Destroy(ctx)
		default:
			err = fmt.Errorf("cannot tell whether pane %s of that name is alive: %w", taken.pane, life.Err)
		}
		if err != nil {
			return nil, errors.Join(err, p.Detach())
		}
	}
}

func (o *opening) createUnlessTaken(ctx context.Context) (*pane, tag, error) {
	unlock, err := o.b.lock(ctx, o.server)
	if err != nil {
		return nil, tag{}, err
	}
	defer unlock()
	o.tag = tag{Owner: digest(o.b.opts.Owner), Name: []byte(o.spec.Name), Instance: strings.ToLower(rand.Text()[:26]), Marker: o.cmd.Marker}
	taken, err := o.tags(ctx, nameKey(o.tag.Owner, o.tag.Name))
	if err != nil {
		return nil, tag{}, err
	}
	if len(taken) > 0 {
		return nil, taken[0], nil
	}
	o.session = "pk-" + strings.TrimRight(statefile.Key(o.spec.Name)[:10], "-") + "-" + o.tag.Instance[:10]
	if o.spec.Placement == backend.Apart {
		o.tag.Session = o.session
	} else if err := o.planBeside(ctx); err != nil {
		return nil, tag{}, err
	}
	p, err := o.create(ctx)
	return p, tag{}, err
}

func (o *opening) create(ctx context.Context) (*pane, error) {
	f, err := o.b.newFeed(o.controlSession, o.tag, o.cmd.Size)
	if err != nil {
		return nil, err
	}
	options := launcher.Options{PaneVars: []string{"TMUX_PANE"}, Linger: o.b.opts.Linger, AnnounceAsPath: true}
	if !o.private {
		options.PaneVars = append(options.PaneVars, "TMUX")
	}
	l, err := launcher.Prepare(filepath.Join(o.files, o.tag.Instance), o.cmd, options)
	if err != nil {
		return nil, err
	}
	f.launchedBy(l)
	f.markDrawn()
	p := &pane{View: f.stream.View(), b: o.b, f: f, server: o.server}

	o.b.mu.Lock()
	o.b.register(p)
	o.early = map[string][]byte{}
	link := o.place.window == "" || o.windows[o.place.window] == nil
	o.b.mu.Unlock()
	created := make(chan error, 1)
	o.conn.Send(o.script(l.Argv(), link), func(blocks []control.Block, err error) { created <- o.created(f, blocks, err) })
	select {
	case err = <-created:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		// The pane may yet be made. Without its files it runs nothing, and closes.
		_ = p.Detach()
		o.sendBestEffort("kill-session", "-t", "="+o.session)
		return nil, errors.Join(err, l.Remove(), o.b.Reap(ctx, o.cmd.Marker))
	}
	if o.tag.Caller != "" {
		o.balance(ctx, o.tag.Caller)
	}
	return p, nil
}

// script returns the commands that make the pane. They run as one line, so the pane is tagged and
// linked before tmux reads its first byte. If we are killed, the pane either has our tag or does
// not exist.
func (o *opening) script(argv []string, link bool) *control.Script {
	target := "=" + o.session + ":"
	cols, rows := strconv.Itoa(o.cmd.Size.Cols), strconv.Itoa(o.cmd.Size.Rows)
	window := cmp.Or(layout.Plain(o.spec.Label), "panekit")
	script := new(control.Script).
		Add(append([]string{
			"new-session", "-d", "-E", "-s", o.session, "-n", control.Literal(window), "-c", "/", "-x", cols, "-y", rows,
			"-P", "-F", descriptionFormat, "--",
		}, argv...)...).
		Add("set-option", "-p", "-t", target, tagOption, o.tag.encode()).
		Add("set-option", "-p", "-t", target, "remain-on-exit", "off").
		Add("set-option", "-p", "-t", target, "synchronize-panes", "off").
		Add("set-option", "-t", target, "destroy-unattached", "off").
		Add("set-option", "-t", target, "detach-on-destroy", "on")
	if link {
		o.link(script, cmp.Or(o.place.window, target))
	}
	if o.spec.Placement == backend.Beside {
		return o.addMove(script, target)
	}
	if !o.private {
		// A border and a scroll bar would take a row and a column from the pane. Only tmux 3.6 and later
		// have scroll bars.
		script.Add("set-option", "-w", "-t", target, "pane-border-status", "off").
			Add("set-option", "-qw", "-t", target, "pane-scrollbars", "off")
	}
	// This also fixes the size, whoever attaches.
	return script.Add("resize-window", "-t", target, "-x", cols, "-y", rows)
}

// created handles tmux's answer to script. It runs before any later output is read, so f misses
// none.
func (o *opening) created(f *feed, blocks []control.Block, err error) error {
	var d description
	if len(blocks) > 0 {
		var unreadable error
		d, unreadable = parseDescription(strings.Join(blocks[0], ""))
		err = cmp.Or(err, unreadable)
	}
	var first proctree.Process
	if err == nil {
		first, err = d.firstProcess()
	}
	o.b.mu.Lock()
	early := o.early[d.pane]
	o.early = nil
	if err == nil && f.handles == 0 {
		err = backend.ErrDetached
	}
	if err == nil {
		f.ref.Pane, f.first, f.tty = d.pane, first, d.tty
		o.add(f, cmp.Or(o.place.window, d.window))
	} else if d.pane != "" {
		// It may not be in a session of the name that we asked for.
		o.sendBestEffort("kill-pane", "-t", d.pane)
	}
	o.b.mu.Unlock()
	if err == nil {
		o.check(f, nil)
		f.output(early)
	}
	return err
}

// awaitStart waits until the launcher has taken the environment off the disk.
// If it fails, the pane is destroyed.
func (o *opening) awaitStart(ctx context.Context, p *pane) error {
	defer p.f.launch.Release()
	waiting, cancel := o.b.bounded(ctx, o.b.opts.Patience)
	defer cancel()
	defer context.AfterFunc(p.f.life, cancel)()
	_, err := p.f.launch.WaitPID(waiting)
	switch {
	case p.f.identify().PID == 0:
		err = fmt.Errorf("the launcher did not start the program: %w", cmp.Or(context.Cause(p.f.life), context.Cause(waiting), err))
	case o.spec.Placement == backend.Beside:
		err = p.refresh(ctx)
	default:
		err = nil // The program has started, however the wait ended.
	}
	if err != nil {
		return errors.Join(err, p.Destroy(ctx))
	}
	return nil
}
