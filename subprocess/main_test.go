package subprocess_test

import (
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/subprocess"
)

func TestMain(m *testing.M) { backendtest.Main(); m.Run() }

func TestConformance(t *testing.T) {
	backendtest.Run(t, backendtest.Config{New: func(t *testing.T) backend.Backend { b, _ := subprocess.New(subprocess.Options{}); return b }})
}
