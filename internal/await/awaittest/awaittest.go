// Package awaittest holds what the tests of several packages need: waits with
// room for a badly loaded machine, and a check for leaks.
package awaittest

import (
	"context"
	"os"
	"runtime/debug"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const patience = time.Minute

// Context returns a context that ends with the test, or after a minute.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// Eventually fails the test unless done comes true within a minute.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Must returns value, and panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// LeakCheck returns a function that fails the test if a goroutine or a descriptor has been added.
// It stops the collector for the test, as a finalizer would hide a file that was never closed.
func LeakCheck(t testing.TB) func() {
	percent := debug.SetGCPercent(-1)
	t.Cleanup(func() { debug.SetGCPercent(percent) })
	goroutines, before := goleak.IgnoreCurrent(), Descriptors()
	return func() {
		t.Helper()
		goleak.VerifyNone(t, goroutines)
		if after := Descriptors(); after > before {
			t.Errorf("%d descriptors became %d", before, after)
		}
	}
}

// Descriptors counts the files that this process has open.
func Descriptors() int { return len(Must(os.ReadDir("/dev/fd"))) }
