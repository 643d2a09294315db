package report_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/report"
)

func TestWaitIsWokenHoweverTheFileArrives(t *testing.T) {
	remake := func(r *rig, clear func() error) {
		awaittest.Must(0, errors.Join(clear(), os.MkdirAll(r.folder(), 0o700)))
		r.finish("body\n")
	}
	for name, arrive := range map[string]func(*rig){
		"a byte at a time": func(r *rig) {
			file := awaittest.Must(os.Create(r.Path()))
			for _, b := range []byte("body\n" + r.EndLine()) {
				awaittest.Must(file.Write([]byte{b}))
			}
			awaittest.Must(0, file.Close())
		},
		"renamed into place": func(r *rig) {
			awaittest.Must(0, os.WriteFile(r.dir+"/draft", []byte("body\n"+r.EndLine()), 0o600))
			awaittest.Must(0, os.Rename(r.dir+"/draft", r.Path()))
		},
		"linked into place": func(r *rig) {
			draft := r.Path() + "~"
			awaittest.Must(0, errors.Join(os.WriteFile(draft, []byte("body\n"+r.EndLine()), 0o600), os.Link(draft, r.Path())))
			time.Sleep(time.Millisecond)
			awaittest.Must(0, os.Remove(draft))
		},
		"after a link": func(r *rig) {
			awaittest.Must(0, errors.Join(os.Symlink("x", r.Path()), os.Remove(r.Path())))
			r.finish("body\n")
		},
		"folder remade":    func(r *rig) { remake(r, func() error { return os.RemoveAll(r.folder()) }) },
		"folder moved":     func(r *rig) { remake(r, func() error { return os.Rename(r.folder(), r.dir+"/old") }) },
		".panekit remade":  func(r *rig) { remake(r, func() error { return os.RemoveAll(filepath.Dir(r.folder())) }) },
		".panekit moved":   func(r *rig) { remake(r, func() error { return os.Rename(filepath.Dir(r.folder()), r.dir+"/old") }) },
		"workspace remade": func(r *rig) { remake(r, func() error { return os.RemoveAll(r.dir) }) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The file arrives at a different point of the waiter's setting up each round.
			for round := range 8 {
				r := newRig(t)
				result := r.waiting()
				time.Sleep(time.Duration(round*round) * 50 * time.Microsecond)
				arrive(r)
				r.wantSealed("body\n", report.ByAgent)(result())
			}
		})
	}
}

func TestChangedFollowsTheFileThroughItsStates(t *testing.T) {
	r := newRig(t)
	var last report.FileState
	for _, step := range []struct {
		text string
		want report.Kind
	}{{"a", report.Unfinished}, {"ab", report.Unfinished}, {r.EndLine(), report.Unusable}, {"", report.Missing}, {"a\n" + r.EndLine(), report.Complete}} {
		var changed errgroup.Group
		changed.Go(func() (err error) {
			// A rename touches the old file just before it replaces it, which is a change too.
			for was := last; err == nil && last.Kind == was.Kind && last.Size == was.Size; {
				last, err = r.Changed(r.ctx, last)
			}
			return err
		})
		awaittest.Must(0, errors.Join(os.WriteFile(r.dir+"/next", []byte(step.text), 0o600), os.Rename(r.dir+"/next", r.Path())))
		if err := changed.Wait(); err != nil || last.Kind != step.want {
			t.Fatalf("after %q: %v, %v; want %v", step.text, last.Kind, err, step.want)
		}
		last = r.State()
	}
}

func TestRecheckFindsAChangeThatRaisesNoEvent(t *testing.T) {
	r := newRig(t)
	sealer := awaittest.Must(report.NewSealer(report.Options{StateDir: r.state, Recheck: time.Millisecond}))
	defer sealer.Close()
	other := r.Slot
	r.Slot = awaittest.Must(sealer.Lookup(testID))
	result := r.waiting()
	awaittest.Must(other.SealBytes([]byte("from elsewhere")))
	r.wantSealed("from elsewhere", report.ByStdout)(result())
}

func TestWaitGivesUpOnAnOversizedFileAndOnClose(t *testing.T) {
	r := newRig(t)
	result := r.waiting()
	r.write(strings.Repeat("x", 2*testLimit))
	wantErr(t, report.ErrTooLarge)(result())
	r.write("half")
	result = r.waiting()
	awaittest.Must(0, r.sealer.Close())
	wantErr(t, report.ErrClosed, report.ErrUnfinished)(result())
}

func TestManySlotsInOneDirectoryEachGetTheirOwnReport(t *testing.T) {
	r := newRig(t)
	var runs errgroup.Group
	// More than a user's usual 128 inotify instances.
	var slots []*report.Slot
	for i := range 200 {
		slot := awaittest.Must(r.sealer.Prepare(fmt.Sprint(i), r.dir))
		slots = append(slots, slot)
		runs.Go(func() error {
			rep, err := slot.Wait(r.ctx)
			if err == nil && string(rep.Body) != slot.Path()+"\n" {
				err = fmt.Errorf("%s got %q", slot.Path(), rep.Body)
			}
			_, cleanup := slot.Cleanup()
			return errors.Join(err, cleanup)
		})
	}
	for _, slot := range slots {
		awaittest.Must(0, os.WriteFile(slot.Path(), []byte(slot.Path()+"\n"+slot.EndLine()), 0o600))
	}
	awaittest.Must(0, runs.Wait())
	awaittest.Must(r.Cleanup())
	wantEmpty(t, r.dir)
}
