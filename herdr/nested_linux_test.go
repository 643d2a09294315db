package herdr_test

import (
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/proctree/treetest"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

func TestServerOutlivesThePaneThatStartedIt(t *testing.T) {
	r := installRig(t, fakeherdr.Options{}, herdr.Options{})
	var inner backend.Pane
	outer := treetest.InPane(t, func() {
		inner = must(r.b.Open(r.ctx, r.spec("inner", echo)))(r)
		r.ok(r.b.Close())
	})
	r.b = r.backend(herdr.Options{})
	r.ok(r.b.Reap(r.ctx, outer))
	r.lives(must(r.b.Attach(r.ctx, inner.Ref()))(r), backend.Alive)
}
