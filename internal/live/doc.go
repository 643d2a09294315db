// Package live tests panekit's public API on real agents that talk to the mock
// model. Run it with .ci/live, which installs them and cuts off the network:
//
//	PANEKIT_LIVE_RUNS=1 .ci/live -test.run /codex/tmux
//
// Its tests skip unless PANEKIT_LIVE names the directory of the agents' executables.
package live
