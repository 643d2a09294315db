package worker

import (
	"os"

	"github.com/panekit/panekit/report"
)

// A full disk can refuse the seal of a run that has succeeded. An empty file needs no
// room for data, so its name can still tell a later holder which version of the report to seal.

func (h *holder) successMark(file report.FileState) string {
	return h.private("succeeded-" + file.Version())
}

// markSuccess does what it can. Without the mark, a later holder that finds the agent gone attaches the report to a failure.
func (h *holder) markSuccess(file report.FileState) {
	_ = os.WriteFile(h.successMark(file), nil, 0o600)
}

func (h *holder) hasSuccessMark(file report.FileState) bool {
	_, err := os.Stat(h.successMark(file))
	return err == nil
}
