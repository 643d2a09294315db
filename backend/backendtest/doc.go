// Package backendtest checks implementations of [backend.Backend], and stands in
// for backends and agents in the tests of code that uses them.
//
// To test an orchestrator, run a scripted [Agent] on a [Memory] backend, and read
// in its [Journal] what reached it:
//
//	b := backendtest.NewMemory(backendtest.MemoryOptions{})
//	fake := backendtest.Agent{Journal: journal, Turns: [][]backendtest.Step{{{Limit: "7:30pm"}}}}
//	pane, err := b.Open(ctx, backend.Spec{Name: "review", Argv: fake.Argv()})
//
// To test a backend, [Run] the conformance suite. In a real pane the program is
// the test binary itself, which [Main] arranges:
//
//	func TestMain(m *testing.M) { backendtest.Main(); m.Run() }
//
//	func TestConformance(t *testing.T) {
//		backendtest.Run(t, backendtest.Config{New: newBackend})
//	}
package backendtest
