package backend

import (
	"context"
	"fmt"
	"slices"
)

// Find is [Backend.Attach] for a ref that may have only its Address and Name. Store such
// a ref before calling Open, and the pane can be found even if Open never returns.
func Find(ctx context.Context, b Backend, ref Ref) (Pane, error) {
	// List does not show what was opened under another environment, so Attach looks there.
	elsewhere := ref.Address != b.Address() && ref.Matches(b.Address())
	if ref.Pane != "" || elsewhere {
		return b.Attach(ctx, ref)
	}
	refs, err := b.List(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(refs, func(r Ref) bool { return r.Name == ref.Name })
	if i < 0 {
		return nil, fmt.Errorf("%w: none is named %q", ErrGone, ref.Name)
	}
	return b.Attach(ctx, refs[i])
}
