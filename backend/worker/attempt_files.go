package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/status"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
)

// attemptFiles are the files of the current attempt: its report's slot, and its private directory.
// Only the supervisor's own goroutine changes its fields.
type attemptFiles struct {
	store  *runStore
	sealer *report.ReportSealer

	// slot is nil until it has been prepared or found.
	slot   *report.Slot
	bridge *status.Bridge
	// backup holds the private files by path. While the loop runs, the queue's lock guards it.
	backup map[string]savedFile
}

// private returns a path in the private directory.
func (f *attemptFiles) private(name ...string) string {
	return filepath.Join(append([]string{f.store.dir(), privateDir}, name...)...)
}

// messagePath is where the text of a message waits to be delivered.
func (f *attemptFiles) messagePath(id string) string {
	return f.private(messageFilePrefix + statefile.Key(id))
}

func (f *attemptFiles) writeMessage(id, text string) error {
	path := f.messagePath(id)
	if err := statefile.Write(path, []byte(text), statefile.Atomic); err != nil {
		return err
	}
	f.backup[path] = savedFile{0o600, []byte(text)}
	return nil
}

// removeMessage does what it can. The text may hold a secret, and goes with the pane at the latest.
func (f *attemptFiles) removeMessage(id string) {
	path := f.messagePath(id)
	delete(f.backup, path)
	_ = os.Remove(path)
}

// prepare makes an empty private directory, and the report's slot.
func (f *attemptFiles) prepare() (err error) {
	if err := errors.Join(os.RemoveAll(f.private()), statefile.MkdirAll(f.private())); err != nil {
		return stateError(err)
	}
	rec := f.store.current()
	f.slot, err = f.sealer.Prepare(rec.slotID(), rec.Dir)
	if errors.Is(err, report.ErrInvalid) {
		return because(backend.ErrInvalid, "%v", unnamed(err))
	}
	return stateError(unnamed(err))
}

// storedSlot returns the slot as it is stored now, or nil if there is none.
func (f *attemptFiles) storedSlot() (*report.Slot, error) {
	slot, err := f.sealer.Lookup(f.store.current().slotID())
	if errors.Is(err, report.ErrNoSlot) {
		return nil, nil
	}
	return slot, stateError(unnamed(err))
}

// isSealed counts a report that has been tampered with: the agent's part is over.
func (f *attemptFiles) isSealed() bool {
	_, err := f.sealer.Load(f.store.current().slotID())
	return err == nil || errors.Is(err, report.ErrTampered)
}

// collect returns the report that is sealed, whatever has become of the agent's file since, or else seals a whole file.
func (f *attemptFiles) collect(ctx context.Context, slot *report.Slot) (report.Report, error) {
	rep, err := f.sealer.Load(f.store.current().slotID())
	if errors.Is(err, report.ErrNoReport) {
		return slot.Seal(ctx)
	}
	return rep, err
}

// openBridge returns nil, with a warning, if it cannot. The bridge closes with the private directory, or when we leave the run.
func (f *attemptFiles) openBridge(events *emitter) *status.Bridge {
	f.closeBridge()
	bridge, err := status.Open(f.private("status"))
	if err != nil {
		events.warn("the agent cannot report its state, so its screen alone will tell", err)
		return nil
	}
	f.bridge = bridge
	return bridge
}

func (f *attemptFiles) closeBridge() {
	if f.bridge != nil {
		_ = f.bridge.Close()
		f.bridge = nil
	}
}

func (f *attemptFiles) remove() error { return errors.Join(f.removeFolder(), f.removePrivate()) }

func (f *attemptFiles) removePrivate() error {
	f.closeBridge() // or it could put its shim back while the folder is being removed
	return stateError(os.RemoveAll(f.private()))
}

// removeFolder removes the report's folder from the task's directory, or names in the result the file that must stay.
func (f *attemptFiles) removeFolder() error {
	slot, err := f.storedSlot()
	if slot == nil {
		return err
	}
	kept, err := slot.Cleanup()
	if res := f.store.current().Result; res != nil && res.File != kept && (kept != "" || res.File == slot.Path()) {
		f.store.update(func(r *record) { r.Result.File = kept })
	}
	if err != nil {
		return fmt.Errorf("remove the report's folder: %w", err)
	}
	return nil
}

// sealedOrNil takes the outcome of a seal. It returns neither a report nor an error if there was nothing to seal.
func sealedOrNil(rep report.Report, err error) (*report.Report, error) {
	switch {
	case err == nil:
		return &rep, nil
	case isAny(err, report.ErrNoReport, report.ErrUnfinished, report.ErrUnusable, report.ErrChanged):
		return nil, nil
	}
	return nil, stateError(err)
}

// unnamed drops the opening words of a sealer's error, which name the slot by an id that no caller knows.
func unnamed(err error) error { return cmp.Or(errors.Unwrap(err), err) }
