package main

import (
	"fmt"
	"testing"
)

// A failure is the panic that ends a measurement. No error here has any other
// remedy, and timed code reads better without a check after each call.
type failure struct{ error }

func failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func same[T comparable](what string, got, want T) {
	if got != want {
		failf("%s: got %.2000q, want %.2000q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// attempt returns the failure that ended f, if one did.
func attempt(f func()) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			err = p.error
		default:
			panic(p)
		}
	}()
	f()
	return nil
}

// asTest lends a rig to a fixture that was written for tests.
type asTest struct {
	testing.TB
	r *rig
}

func (asTest) Helper()                           {}
func (asTest) Fatalf(format string, args ...any) { failf(format, args...) }
func (t asTest) Cleanup(f func())                { t.r.atEnd(f) }
