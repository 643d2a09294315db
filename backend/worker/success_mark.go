package worker

import (
	"os"

	"github.com/panekit/panekit/report"
)

// A full disk can refuse the seal of a run that has succeeded. An empty file needs no
// room for data, so its name can still tell a later supervisor which version of the report to seal.

func (f *attemptFiles) successMark(file report.FileState) string {
	return f.private("succeeded-" + file.Version())
}

// markSuccess does what it can. Without the mark, a later supervisor that finds the agent gone attaches the report to a failure.
func (f *attemptFiles) markSuccess(file report.FileState) {
	_ = os.WriteFile(f.successMark(file), nil, 0o600)
}

func (f *attemptFiles) hasSuccessMark(file report.FileState) bool {
	_, err := os.Stat(f.successMark(file))
	return err == nil
}
