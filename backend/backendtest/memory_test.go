package backendtest_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
)

func TestMain(m *testing.M) {
	backendtest.Main()
	goleak.VerifyTestMain(m)
}

func TestMemoryConforms(t *testing.T) {
	backendtest.Run(t, backendtest.Config{
		New:         func(*testing.T) backend.Backend { return backendtest.NewMemory(backendtest.MemoryOptions{}) },
		NoProcesses: true,
	})
}

func TestSurvivingMemoryConforms(t *testing.T) {
	servers := map[backend.Address]*backendtest.Memory{}
	backendtest.Run(t, backendtest.Config{
		New: func(t *testing.T) backend.Backend {
			m := backendtest.NewMemory(backendtest.MemoryOptions{Survive: true})
			servers[m.Address()] = m
			t.Cleanup(m.Lose)
			return m
		},
		Reopen:      func(_ *testing.T, at backend.Address) backend.Backend { return servers[at].Reopen() },
		KillServer:  func(_ *testing.T, b backend.Backend) { servers[b.Address()].Lose() },
		NoProcesses: true,
	})
}
