package herdr_test

import (
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

// TestConformance runs on real herdr if PANEKIT_TEST_HERDR names one, else on the fake as 0.8.
func TestConformance(t *testing.T) { conform(t, fakeherdr.Options{}) }

func TestConformanceOnFake09(t *testing.T) { conform(t, fakeherdr.Options{Version: fakeherdr.V09}) }

func conform(t *testing.T, options fakeherdr.Options) {
	t.Setenv("PANEKIT_RUNTIME_DIR", t.TempDir())
	// The owners in one check share a server.
	servers, owners := map[*testing.T]*fakeherdr.Herdr{}, 0
	server := func(t *testing.T) *fakeherdr.Herdr {
		if servers[t] == nil {
			servers[t] = fakeherdr.Start(t, options)
		}
		return servers[t]
	}
	fresh := func(t *testing.T, caller string) backend.Backend {
		owners++
		return newBackend(t, server(t), herdr.Options{Owner: string(rune('a' + owners)), Caller: caller})
	}
	backendtest.Run(t, backendtest.Config{
		New:       func(t *testing.T) backend.Backend { return fresh(t, "") },
		NewBeside: func(t *testing.T) backend.Backend { return fresh(t, server(t).Run()) },
		Reopen: func(t *testing.T, at backend.Address) backend.Backend {
			return newBackend(t, server(t), herdr.Options{Owner: at.Owner, Socket: at.Socket})
		},
		PersonsPane: func(t *testing.T, _ backend.Backend, argv []string) string { return server(t).Run(argv...) },
		KillServer:  func(t *testing.T, _ backend.Backend) { server(t).Kill() },
		MaxPaste:    500_000,
		NoResize:    true,
		InexactSize: true,
		Repaints:    true,
	})
}
