// Package fakeherdr gives a test a private herdr: a fake, or the real one when
// PANEKIT_TEST_HERDR names its binary.
//
//	func TestMain(m *testing.M) { fakeherdr.Main(); m.Run() }
//
//	h := fakeherdr.Start(t, fakeherdr.Options{})
//	b, err := herdr.New(herdr.Options{Socket: h.Socket, Binary: h.Binary})
//	cmd.Env = append(os.Environ(), h.Env()...) // for a client in another process
//
// The fake is a server process that runs real programs on real ptys. It has the part
// of herdr's socket and command line that panekit uses, with the quirks seen in
// herdr 0.8.2: one request a connection, a reader that sleeps, ids that come back
// after a restart, shells restored under old labels, panes that vanish with their
// process, and sizes that ignore splits. Its 0.9 mode follows release notes only.
//
// When PANEKIT_TEST_HERDR_SCHEMA names herdr's API schema, each request to the
// fake and each of its replies is checked against it as the test ends.
package fakeherdr
