package report_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/report"
)

func TestOnlyAWholeEndLineAfterABodySeals(t *testing.T) {
	full, blanks := strings.Repeat("x", testLimit-1)+"\n", strings.Repeat(" \u00a0\r\n", 30_000)
	for _, c := range []struct {
		file, body string
		err        error
	}{
		{file: "a\nEND\n", body: "a\n"},
		{file: "a\nEND", body: "a\n"},
		{file: "a\r\nEND\r\n", body: "a\r\n"},
		{file: "\uFEFFa\n\n\uFEFF \tEND \t\n\n \n", body: "\uFEFFa\n\n"},
		{file: "\xff\x00\xe4\xb8\nEND\n", body: "\xff\x00\xe4\xb8\n"},
		{file: "END\nmore\nEND\n", body: "more\n"},
		{file: "a" + blanks + "END" + blanks, body: "a" + blanks},
		{file: full + "END\n", body: full},
		{file: "", err: report.ErrNoReport},
		{file: "\uFEFF" + blanks, err: report.ErrNoReport},
		{file: "half", err: report.ErrUnfinished},
		{file: "a\nPANEKIT-END-", err: report.ErrUnfinished},
		{file: "a\nsee END\n", err: report.ErrUnfinished},
		{file: "a\nEND\nand more\n", err: report.ErrUnfinished},
		{file: "END\n", err: report.ErrUnusable},
		{file: "```\nEND\n```\n", err: report.ErrUnusable},
		{file: "\uFEFF" + blanks + "END\n", err: report.ErrUnusable},
		{file: "x" + full + "END\n", err: report.ErrTooLarge},
		{file: full + full, err: report.ErrTooLarge},
	} {
		t.Run(fmt.Sprintf("%.20q", c.file), func(t *testing.T) {
			r := newRig(t)
			end := strings.NewReplacer("PANEKIT-END-", "PANEKIT-END-", "END", r.EndLine())
			r.write(end.Replace(c.file))
			wantErr(t, c.err)(nil, r.State().Err())
			if c.err == nil {
				r.wantSealed(end.Replace(c.body), report.ByAgent)(r.Seal(r.ctx))
				return
			}
			wantErr(t, c.err)(r.Seal(r.ctx))
			wantErr(t, report.ErrNoReport)(r.sealer.Load(testID))
		})
	}
}

func TestLinksAndSpecialFilesAreNeverSealedOrFollowed(t *testing.T) {
	// swap moves path aside, whole, and leaves a link to it.
	swap := func(path, aside string, link func(string, string) error) error {
		return errors.Join(os.Rename(path, aside), link(aside, path))
	}
	for name, spoil := range map[string]func(r *rig, aside string) error{
		"linked file":     func(r *rig, aside string) error { return swap(r.Path(), aside, os.Symlink) },
		"linked folder":   func(r *rig, aside string) error { return swap(r.folder(), aside, os.Symlink) },
		"linked .panekit": func(r *rig, aside string) error { return swap(filepath.Dir(r.folder()), aside, os.Symlink) },
		"hard link":       func(r *rig, aside string) error { return swap(r.Path(), aside, os.Link) },
		"FIFO":            func(r *rig, _ string) error { return errors.Join(os.Remove(r.Path()), syscall.Mkfifo(r.Path(), 0o600)) },
		"directory":       func(r *rig, _ string) error { return errors.Join(os.Remove(r.Path()), os.Mkdir(r.Path(), 0o700)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.finish("elsewhere\n")
			awaittest.Must(0, spoil(r, filepath.Join(r.dir, "aside")))
			wantErr(t, report.ErrUnusable)(r.Seal(r.ctx))
			wantErr(t, report.ErrUnusable)(r.SealUnfinished(r.ctx, r.State(), report.ByTurnEnd))
			cancelled, cancel := context.WithCancel(r.ctx)
			cancel()
			wantErr(t, report.ErrUnusable, context.Canceled)(r.Wait(cancelled))
			if kept := awaittest.Must(r.Cleanup()); kept != r.Path() {
				t.Errorf("kept %q, want %q", kept, r.Path())
			}
		})
	}
}

func TestInstructionIsOneLineThatNamesThePathAndCannotEndAReport(t *testing.T) {
	asked := regexp.MustCompile(`^[[:upper:]][[:print:]世]* file "(.+)" and .* only (\S+) [A-Za-z,. ]+\.$`)
	for name, relative := range map[string]bool{`a "b" 世`: false, "a\nb": true, "a\x1b[201~": true} {
		r := newRig(t)
		dir := filepath.Join(r.dir, name)
		awaittest.Must(0, os.Mkdir(dir, 0o700))
		r.Slot = awaittest.Must(r.sealer.Prepare(name, dir))
		for _, text := range []string{r.Instruction(), r.Reminder(), r.UpdateRequest()} {
			found := asked.FindStringSubmatch(text)
			if found == nil {
				t.Fatalf("cannot read %q", text)
			}
			if relative {
				found[1] = filepath.Join(dir, found[1])
			}
			if env := r.Env(); found[1] != r.Path() || found[1] != env["PANEKIT_REPORT"] || found[2] != env["PANEKIT_REPORT_END"] {
				t.Errorf("%q disagrees with %q", text, env)
			}
			for _, echo := range []string{text, strings.ReplaceAll(text, " ", "\n")} {
				r.write(echo)
				wantErr(t, report.ErrUnfinished)(r.Seal(r.ctx))
			}
		}
	}
}

func TestAnEarlierAttemptsReportEndsNothing(t *testing.T) {
	r := newRig(t)
	earlier := r.Slot
	r.finish("old\n")
	awaittest.Must(0, r.sealer.Remove(testID))
	r.restart()
	wantErr(t, report.ErrNoReport)(r.Seal(r.ctx))
	awaittest.Must(0, os.WriteFile(r.Path(), awaittest.Must(os.ReadFile(earlier.Path())), 0o600))
	wantErr(t, report.ErrUnfinished)(r.Seal(r.ctx))
	wantErr(t, report.ErrNoSlot)(earlier.Seal(r.ctx))
}

func TestUnfinishedFileIsSealedOnlyAsItWasSeen(t *testing.T) {
	r := newRig(t)
	wantErr(t, report.ErrNoReport)(r.SealUnfinished(r.ctx, r.State(), report.ByTurnEnd))
	r.write("one")
	seen := r.State()
	wantErr(t, report.ErrInvalid)(r.SealUnfinished(r.ctx, seen, report.ByAgent))
	wantErr(t, report.ErrInvalid)(r.SealUnfinished(r.ctx, seen, "quiet"))
	awaittest.Must(0, errors.Join(os.WriteFile(r.Path()+"~", []byte("two"), 0o600), os.Rename(r.Path()+"~", r.Path())))
	wantErr(t, report.ErrChanged)(r.SealUnfinished(r.ctx, seen, report.ByTurnEnd))
	r.write(strings.Repeat("x", testLimit+1))
	wantErr(t, report.ErrTooLarge)(r.SealUnfinished(r.ctx, r.State(), report.ByTurnEnd))
	r.write(r.EndLine() + "\nthree\n\n")
	r.wantSealed("three\n\n", report.ByTurnEnd)(r.SealUnfinished(r.ctx, r.State(), report.ByTurnEnd))
}

func TestOutputIsSealedUnlessBlankOrTooLarge(t *testing.T) {
	r := newRig(t)
	wantErr(t, report.ErrNoReport)(r.SealBytes([]byte(" \n")))
	wantErr(t, report.ErrNoReport)(r.SealBytes([]byte(r.EndLine())))
	wantErr(t, report.ErrTooLarge)(r.SealBytes(make([]byte, testLimit+1)))
	r.wantSealed("out\n", report.ByStdout)(r.SealBytes([]byte("out\n" + r.EndLine())))
	r.wantSealed("out\n", report.ByStdout)(r.SealBytes([]byte("out\n")))
	r.wantSealed("out\n", report.ByStdout)(r.SealBytes([]byte("out\n**" + r.EndLine() + "**\n")))
	wantErr(t, report.ErrSealed)(r.SealBytes([]byte("other")))
}

func TestSealedBytesOutliveEditsRestartsAndTheWorkspace(t *testing.T) {
	r := newRig(t)
	r.finish("first\n")
	sealed := r.wantSealed("first\n", report.ByAgent)
	first := awaittest.Must(r.Seal(r.ctx))
	if again := awaittest.Must(r.Seal(r.ctx)); !again.SealedAt.Equal(first.SealedAt) {
		t.Errorf("sealed at %v, then at %v", first.SealedAt, again.SealedAt)
	}
	r.finish("edited\n")
	wantErr(t, report.ErrSealed)(r.Seal(r.ctx))
	sealed(r.Wait(r.ctx))
	if kept := awaittest.Must(r.Cleanup()); kept != r.Path() {
		t.Errorf("kept %q, and not the only copy of the edited report", kept)
	}
	awaittest.Must(0, r.Discard())
	r.restart()
	wantEmpty(t, r.dir)
	awaittest.Must(0, os.Remove(r.dir))
	r.restart()
	sealed(r.Seal(r.ctx))
	sealed(r.sealer.Load(testID))
}

func TestVersionChangesWithEachWriteAndWithNothingElse(t *testing.T) {
	r := newRig(t)
	if got := r.State().Version(); got != "" {
		t.Errorf("a missing file has version %q", got)
	}
	r.finish("same\n")
	// An older time stands in for waiting until the file system's clock has moved.
	anHourAgo := time.Now().Add(-time.Hour)
	awaittest.Must(0, os.Chtimes(r.Path(), anHourAgo, anHourAgo))
	first := r.State().Version()

	awaittest.Must(0, os.Chmod(r.Path(), 0o400))
	awaittest.Must(0, os.Chmod(r.Path(), 0o600))
	r.restart()
	if got := r.State().Version(); got != first || got == "" {
		t.Errorf("the version went from %q to %q with no write", first, got)
	}
	r.finish("same\n")
	if got := r.State().Version(); got == first {
		t.Errorf("the version is still %q after a write of the same bytes", got)
	}
}

func TestRestoreOutlastsTheRemovalOfTheStateDirectory(t *testing.T) {
	r := newRig(t)
	first := r.Slot
	r.finish("body\n")
	awaittest.Must(0, errors.Join(r.Restore(), os.RemoveAll(r.state), r.Restore()))
	r.restart()
	r.wantSealed("body\n", report.ByAgent)(r.Seal(r.ctx))

	awaittest.Must(0, os.RemoveAll(r.state))
	r.restart()
	wantErr(t, report.ErrNoSlot)(nil, first.Restore())
}
