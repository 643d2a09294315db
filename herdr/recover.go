package herdr

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/statefile"
)

// inFlight is how long a server may still act on a request after its sender has died. It covers
// the 100 ms for which herdr's reader sleeps, with a margin.
const inFlight = 250 * time.Millisecond

// placeholder is the label of a new workspace until it holds our pane. It names the slot, so the
// workspace can be closed even if it appears after the slot was cleared.
func (s slot) placeholder() string { return "panekit is opening " + s.key }

var placeholderKey = regexp.MustCompile(`^panekit is opening ([a-z0-9-]+\.)([a-z0-9-]+)$`)

// List returns this owner's panes. On the way it completes or clears what a killed
// Open or Destroy left, and forgets panes that have gone.
func (b *Backend) List(ctx context.Context) (refs []backend.Ref, err error) {
	err = b.do(ctx, func(ctx context.Context) error {
		refs, err = b.list(ctx)
		return err
	})
	return refs, err
}

func (b *Backend) list(ctx context.Context) ([]backend.Ref, error) {
	s, err := b.store()
	if err != nil {
		return nil, err
	}
	s.removeStaleLock()
	// The launchers are found before the slots are read. So each one is either in a slot, or must be
	// confirmed to have ended.
	live, err := launcher.Running(s.hasLaunch)
	if err != nil {
		return nil, err
	}
	keys, err := s.keys()
	if err != nil {
		return nil, err
	}
	c := b.connect()
	panes, err := c.panes(ctx)
	var workspaces []workspaceInfo
	if err == nil {
		workspaces, err = c.workspaces(ctx)
	}
	if err != nil && !errors.Is(err, errNoServer) {
		return nil, err
	}
	terminals, unfinished := map[string]bool{}, map[string]bool{}
	for _, pane := range panes {
		terminals[pane.Terminal] = true
	}
	for _, workspace := range workspaces {
		if found := placeholderKey.FindStringSubmatch(workspace.Label); found != nil && found[1] == s.prefix {
			keys = append(keys, found[1]+found[2])
			unfinished[found[1]+found[2]] = true
		}
	}
	slices.Sort(keys)

	var refs []backend.Ref
	recorded := map[string]bool{}
	for _, key := range slices.Compact(keys) {
		r, err := slot{s, key}.load()
		if err != nil || r.Closing || !terminals[r.Terminal] || unfinished[key] {
			r, err = b.lockAndRepair(ctx, slot{s, key})
		}
		recorded[key] = !errors.Is(err, backend.ErrGone)
		if _, unreadable := errors.AsType[*statefile.FormatError](err); unreadable {
			b.log.Warn("a herdr pane is not listed", "error", err)
		} else if err == nil {
			refs = append(refs, b.ref(r))
		} else if !errors.Is(err, backend.ErrGone) {
			return nil, fmt.Errorf("list panes: %w", err)
		}
	}
	if err := b.confirmUnlisted(ctx, live, recorded); err != nil {
		return nil, err
	}
	return refs, nil
}

func (b *Backend) lockAndRepair(ctx context.Context, s slot) (record, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return record{}, err
	}
	defer unlock()
	m, _, err := b.repair(ctx, s)
	if unlessGone(err) != nil {
		return record{}, err
	}
	if err := b.closePlaceholders(ctx, s); err != nil {
		return record{}, err
	}
	if err != nil {
		return record{}, err
	}
	return m.record, nil
}

// repair finishes any Open or Destroy that was interrupted in a locked slot, and returns the
// slot's pane. Its error matches [backend.ErrGone] if the slot is now empty. After any other
// error, that is unknown.
func (b *Backend) repair(ctx context.Context, s slot) (*managed, location, error) {
	var at location
	r, err := s.load()
	if errors.Is(err, backend.ErrGone) {
		return nil, at, goneUnless(s.clear())
	} else if err != nil {
		return nil, at, err
	}
	if r.halfMade() {
		if err := b.awaitPendingRequests(ctx); err != nil {
			return nil, at, err
		}
	}
	if !r.Closing {
		var m *managed
		at, err = b.locate(ctx, r)
		if err == nil && r.halfMade() {
			m, err = b.finish(ctx, s, r, at)
		} else if err == nil {
			m, err = b.manage(s, r)
		}
		if !errors.Is(err, backend.ErrGone) {
			return m, at, err
		}
	}
	return nil, at, goneUnless(b.discard(ctx, s, r))
}

// goneUnless returns the error from clearing a slot or, if there was none, [backend.ErrGone].
func goneUnless(clearing error) error {
	if clearing != nil {
		return clearing
	}
	return backend.ErrGone
}

// awaitPendingRequests lets the server act on the last request of an owner that was killed.
func (b *Backend) awaitPendingRequests(ctx context.Context) error {
	if _, err := b.connect().workspaces(ctx); errors.Is(err, errNoServer) {
		return nil
	} else if err != nil {
		return err
	}
	await.Pause(ctx, inFlight)
	return ctx.Err()
}

// closePlaceholders closes the workspaces that were made for a locked slot and never got its pane.
func (b *Backend) closePlaceholders(ctx context.Context, s slot) error {
	c := b.connect()
	workspaces, err := c.workspaces(ctx)
	if errors.Is(err, errNoServer) {
		return nil
	} else if err != nil {
		return err
	}
	for _, workspace := range workspaces {
		if workspace.Label != s.placeholder() || workspace.Panes != 1 {
			continue
		}
		panes, err := c.panes(ctx)
		if i := slices.IndexFunc(panes, func(p paneInfo) bool { return p.Workspace == workspace.ID }); err == nil && i >= 0 {
			err = b.closePane(ctx, location{c, panes[i]})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
