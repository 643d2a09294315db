package tmux_test

import (
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/proctree/treetest"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/tmux"
)

func TestServerOutlivesThePaneThatStartedIt(t *testing.T) {
	tmuxtest.EachReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, _ := private(t, tm, tmux.Options{})
		var inner backend.Pane
		outer := treetest.InPane(t, func() {
			inner = must(b.Open(bound(t), backend.Spec{Name: "inner", Argv: []string{"cat"}}))(t)
			check(t, b.Close())
		})
		b = reopen(t, tm, b)
		check(t, b.Reap(bound(t), outer))
		inner = must(b.Attach(bound(t), inner.Ref()))(t)
		equal(t, "liveness", inner.Liveness(bound(t)).State, backend.Alive)
		check(t, inner.Destroy(bound(t)))
	})
}
