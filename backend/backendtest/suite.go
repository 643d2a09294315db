package backendtest

import (
	"testing"

	"github.com/panekit/panekit/backend"
)

// Config tells [Run] how to make a backend, and what it lacks. The suite skips
// nothing: for each lack it asserts the behaviour stated here.
type Config struct {
	// New returns a backend that shares no panes with any other that it has
	// returned. The suite destroys the panes and closes the backend.
	New func(t *testing.T) backend.Backend

	// Reopen returns another backend at an address, as a restarted process would
	// make. Nil says that panes do not survive: Close must end their programs.
	Reopen func(t *testing.T, at backend.Address) backend.Backend

	// NewBeside is New for a backend that believes itself to run in a pane.
	// Nil says that [backend.Beside] must fail with errors.ErrUnsupported.
	NewBeside func(t *testing.T) backend.Backend

	// PersonsPane runs argv, as a person would, on the server that b uses, and
	// returns the pane's id. Nil says that b must not be a [backend.Adopter].
	PersonsPane func(t *testing.T, b backend.Backend, argv []string) (target string)

	// KillServer kills the multiplexer that b uses. Nil says that there is none,
	// which a backend whose panes survive it cannot say.
	KillServer func(t *testing.T, b backend.Backend)

	// MaxPaste, if set, says that a paste of that many bytes must arrive, and that
	// one of 1 MiB must be refused, unsent, with [backend.ErrInvalid].
	MaxPaste int

	// NoResize says that Resize must fail with errors.ErrUnsupported, and change nothing.
	NoResize bool

	// InexactSize says that Spec.Size may be ignored. Info.Size must still be true.
	InexactSize bool

	// Repaints says that Output is not a transcript, which Info must say too.
	// Modes and OSC 7501 may then be unknown, but never wrong.
	Repaints bool

	// NoTitle says that a snapshot's Title must be empty.
	NoTitle bool

	// NoProcesses says that programs are not real processes: Info.PID must be
	// zero, and the backend must not be a [backend.Reaper].
	// Otherwise, if its panes are [backend.ProcessLister]s, their lists must be true.
	NoProcesses bool
}

// Run checks, in subtests, that a backend keeps the contract of package backend.
// It sets environment variables, so t must not be parallel. Where programs are
// real processes, TestMain must call [Main].
func Run(t *testing.T, config Config) {
	t.Helper()
	if config.New == nil {
		t.Fatal("backendtest.Run: Config.New is nil")
	}
	for _, check := range []struct {
		name string
		run  func(*harness)
	}{
		{"PreflightStartsNothing", preflightStartsNothing},
		{"ShortProgramLosesNoOutput", shortProgramLosesNoOutput},
		{"ExitStatusIsTheShells", exitStatusIsTheShells},
		{"ArgvDirAndEnvArriveExactly", argvDirAndEnvArriveExactly},
		{"EnclosingMarkersAreScrubbed", enclosingMarkersAreScrubbed},
		{"InheritIsAnAllowlist", inheritIsAnAllowlist},
		{"BadSpecStartsNothing", badSpecStartsNothing},
		{"InfoIsTrue", infoIsTrue},
		{"Resize", resize},
		{"Beside", beside},

		{"LiveNameIsReattached", liveNameIsReattached},
		{"DeadNameStartsAfresh", deadNameStartsAfresh},
		{"ConcurrentOpensGiveOnePane", concurrentOpensGiveOnePane},
		{"SimilarNamesStayApart", similarNamesStayApart},
		{"AttachFindsOnlyThatPane", attachFindsOnlyThatPane},
		{"OwnersStayApart", ownersStayApart},
		{"Adopt", adopt},
		{"AdoptedShellGetsNoInput", adoptedShellGetsNoInput},

		{"PasteIsExact", pasteIsExact},
		{"BadInputSendsNothing", badInputSendsNothing},
		{"KeysAreEncoded", keysAreEncoded},
		{"InputKeepsItsOrder", inputKeepsItsOrder},
		{"ConcurrentPastesDoNotInterleave", concurrentPastesDoNotInterleave},
		{"InputAfterExitRunsNothing", inputAfterExitRunsNothing},
		{"UnreadPasteCanBeGivenUp", unreadPasteCanBeGivenUp},

		{"SnapshotHasStylesCursorAndTitle", snapshotHasStylesCursorAndTitle},
		{"ChangedWakesEveryReader", changedWakesEveryReader},
		{"OutputFollowsCursors", outputFollowsCursors},
		{"PositionJoinsScreenAndOutput", positionJoinsScreenAndOutput},
		{"SlowReaderStallsNobody", slowReaderStallsNobody},
		{"ContextBoundsOnlyTheCall", contextBoundsOnlyTheCall},

		{"ProcessesAreThoseStarted", processesAreThoseStarted},
		{"InspectorSeesTheProgram", inspectorSeesTheProgram},

		{"DetachLeavesTheProgram", detachLeavesTheProgram},
		{"DestroyIsIdempotent", destroyIsIdempotent},
		{"DestroyEndsAStubbornTree", destroyEndsAStubbornTree},
		{"Reap", reap},
		{"CloseReleasesHandles", closeReleasesHandles},
		{"PanesAfterClose", panesAfterClose},
		{"DeadServerIsNoCleanExit", deadServerIsNoCleanExit},
	} {
		t.Run(check.name, func(t *testing.T) { check.run(newHarness(t, config)) })
	}
}
