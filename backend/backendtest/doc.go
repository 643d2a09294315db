// Package backendtest checks implementations of [backend.Backend], and stands in
// for backends and agents in the tests of code that uses them.
//
// [Run] is the conformance suite:
//
//	func TestMain(m *testing.M) { backendtest.Main(); m.Run() }
//
//	func TestConformance(t *testing.T) {
//		backendtest.Run(t, backendtest.Config{New: newBackend})
//	}
package backendtest
