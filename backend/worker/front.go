package worker

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/panekit/panekit/internal/statefile"
)

// Failure returns the Result that stands for an error outside any run, such as one from [Worker.Start].
func Failure(err error) Result {
	res, _ := failed("", err)
	return res
}

// Preflight returns the state directory, and an error if runs could not be stored in it.
func (o *Operator) Preflight() (stateDir string, err error) {
	runs := string(o.w.store)
	if err = statefile.MkdirAll(runs); err == nil {
		probe := filepath.Join(runs, "probe-"+NewID())
		err = errors.Join(statefile.Write(probe, []byte("probe\n"), statefile.Durable), os.RemoveAll(probe))
	}
	return filepath.Dir(runs), stateError(err)
}
