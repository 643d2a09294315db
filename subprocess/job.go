package subprocess

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/proctree"
)

var (
	// ErrBudget means that a run was ended because it used up [Job.Budget].
	// It never stands for the deadline of the caller's context.
	ErrBudget = errors.New("time budget used up")

	// ErrBadResult means that the program left a result.json that cannot be used.
	ErrBadResult = errors.New("bad result.json")
)

// A Job says what [Run] is to run. Only Argv is required.
//
// Each run has a new work directory that only our user can enter. The program
// finds its path in PANEKIT_RUN_DIR, and ID in PANEKIT_RUN_ID; Env cannot change those two.
type Job struct {
	// ID is any text of up to 256 bytes, and shows in the work directory's name.
	// Runs with the same ID share nothing. Empty means "run".
	ID string

	// Argv, Inherit, Env and Marker are as in [backend.Spec], but there are no terminal variables.
	Argv    []string
	Inherit []string
	Env     map[string]string
	Marker  string

	// Dir is the program's working directory, which must exist. Empty means the work directory.
	Dir string

	// BaseDir is where the work directory is made, and must exist. Empty means [os.TempDir].
	BaseDir string

	// Stdin is the program's input, and the place for a prompt: it is neither
	// stored nor shown to other processes. The program need not read it.
	Stdin string

	// Message, if not empty, is JSON to put in the work directory as message.json.
	Message json.RawMessage

	// Budget is how long the program may run. Zero means no limit.
	Budget time.Duration

	// Grace is how long processes get to end after TERM, before they are killed. Zero means 2 s.
	Grace time.Duration

	// MaxResult limits [Result.Stdout] and [Result.JSON], each. Zero means 16 MiB.
	MaxResult int

	// MaxLog is how much of the start of each stream goes to stdout.log and
	// stderr.log in the work directory. Zero means 16 MiB.
	MaxLog int

	// MaxTail limits [Result.Tail]. Zero means 64 KiB.
	MaxTail int

	// Keep keeps the work directory after a success too.
	Keep bool

	// Logger, if not nil, is told of the start, the end and trouble with the logs.
	// It gets no argument or variable.
	Logger *slog.Logger
}

// A Result says how a run went.
type Result struct {
	// Exit is [backend.ExitUnknown] if the program never started, or could not be ended.
	Exit backend.Exit

	// Stdout is all of the standard output, or nil if StdoutTooLarge. It is never a part.
	Stdout []byte
	// StdoutTooLarge says that the standard output passed [Job.MaxResult].
	StdoutTooLarge bool

	// JSON is the work directory's result.json, or nil if the program wrote none.
	JSON json.RawMessage

	// Tail is the end of both streams together, cut between characters. Each
	// keeps its own order, and the two are merged in the order they were read.
	Tail string
	// TailDropped counts the bytes that came before Tail.
	TailDropped int64

	// Ended holds what the program had started that still ran at the end, such as a
	// dev server, oldest first. Run has ended those processes.
	Ended []backend.Process

	// WorkDir is the work directory, if it was kept. Removing it is then up to the caller.
	WorkDir string

	Duration time.Duration
}

// Preflight returns the error with which [Run] would refuse j. It starts nothing, and leaves nothing.
func (j Job) Preflight() error {
	r, err := prepare(j)
	if err != nil {
		return j.failed(err)
	}
	if err := r.dir.remove(); err != nil {
		return j.failed(err)
	}
	return j.failed(proctree.CheckGuard())
}

func (j Job) id() string { return cmp.Or(j.ID, "run") }

func (j Job) withDefaults() (Job, error) {
	if min(j.Budget, j.Grace) < 0 || min(j.MaxResult, j.MaxLog, j.MaxTail) < 0 {
		return j, fmt.Errorf("%w: Budget, Grace and the limits must not be negative", backend.ErrInvalid)
	}
	if len(j.Message) > 0 && !json.Valid(j.Message) {
		return j, fmt.Errorf("%w: Message is not JSON; encode it, or use Stdin for text", backend.ErrInvalid)
	}
	j.Grace = cmp.Or(j.Grace, proctree.Grace)
	j.MaxResult = cmp.Or(j.MaxResult, 16<<20)
	j.MaxLog = cmp.Or(j.MaxLog, 16<<20)
	j.MaxTail = cmp.Or(j.MaxTail, 64<<10)
	j.Logger = orDiscard(j.Logger).With("run", j.id())
	return j, nil
}

func (j Job) resolve(workDir string) (execspec.Command, error) {
	env := map[string]string{}
	maps.Copy(env, j.Env)
	env["PANEKIT_RUN_ID"], env["PANEKIT_RUN_DIR"] = j.id(), workDir
	return execspec.Resolve(backend.Spec{
		Name: j.id(), Argv: j.Argv, Dir: cmp.Or(j.Dir, workDir), Inherit: j.Inherit, Env: env, Marker: j.Marker,
	})
}

// failed adds to a non-nil err what was tried.
func (j Job) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("headless run %.256q: %w", j.id(), err)
}
