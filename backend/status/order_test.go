package status_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/status"
	"github.com/panekit/panekit/internal/await/awaittest"
)

// In these scripts, "y N" is a report with seq N that must be believed, and "n N"
// one that must not. "agent SCRIPT" runs a script as a process of its own, and the
// file "gate" is a FIFO for holding a retry back.
const orderPrelude = `
report() { s=$1 n=$2; shift 2; "$SHIM" pane report-agent "$HERDR_PANE_ID" --source s --agent a --state $s --seq $n "$@"; true; }
y() { echo >>believed; report working "$@"; }
n() { report blocked "$@"; }
agent() { sh ./run "$1"; true; }
relay() { sh -c ". ./prelude; $1; true"; true; }
`

var orderCases = map[string]string{
	"late and replayed":           `agent 'y 1; y 3; n 2; n 3; n 1; y 4'`,
	"restart":                     `agent 'y 3; n 2'; agent 'y 1; n 1; y 2'`,
	"restart after one report":    `agent 'y 1'; agent 'y 1'; agent 'y 1'`,
	"restart, out of order":       `agent 'y 1; y 2; y 3'; agent 'y 2; n 1; y 3'`,
	"restart that counts on":      `agent 'y 1; y 2'; agent 'y 3; y 4'; agent 'y 1'`,
	"restart with its wrapper":    `agent 'agent "y 1; y 2"'; agent 'agent "y 1"'`,
	"wrapper reports first":       `y 1; y 2; agent 'y 1; y 2'`,
	"through sh -c":               `agent 'relay "y 1"; relay "y 3"; relay "n 2"; relay "n 1"'; agent 'relay "y 1"; relay "n 1"'`,
	"through subshells":           `agent '(y 3) & wait; (n 2) & wait; (n 1) & wait'; agent '(y 1) & wait'`,
	"mixed ways":                  `agent 'y 2; relay "n 1"; (y 3; y 4); n 1; (n 2); relay "y 5"; n 4'`,
	"through a helper program":    `agent 'agent "y 1"; agent "y 3"; agent "n 2"; agent "n 1"'; agent 'agent "y 1"'`,
	"agent is an sh -c":           `relay 'y 3; n 2'; relay 'y 1; y 2; n 1'; relay 'y 1'`,
	"agent is a subshell":         `(y 1; y 2); (y 1; y 2)`,
	"retry outlives its launch":   `agent 'y 1; (read x <gate; n 9; echo >gate2) &'; agent 'y 1; echo >gate; read x <gate2; y 2'`,
	"older launch is still alive": `agent 'y 1; echo >gate2; read x <gate; n 9; echo >gate2' & read x <gate2; agent 'y 1; echo >gate; read x <gate2; y 2'; wait`,
	"orphan of the same launch":   `agent 'y 1; y 3; ( (read x <gate; n 2; y 4; echo >gate2) & ); echo >gate; read x <gate2; y 5'`,
	"new session":                 `agent 'y 5 $A; n 4 $A; y 1 $B; n 9 $A; y 2 $B; n 1 $B'; agent 'y 1 $A'`,
	"new session that counts on":  `agent 'y 1 $A; y 3 $B; n 2 $A; y 4 $A'`,
	"first session id is late":    `agent 'y 2; n 1 $A'`,
}

func playOrder(t *testing.T, r *rig, script string) {
	t.Helper()
	for name, text := range map[string]string{
		"prelude": orderPrelude + "A=--agent-session-id=a B=--agent-session-id=b\n",
		"run":     `. ./prelude; eval "$1"; true`,
	} {
		awaittest.Must(0, os.WriteFile(filepath.Join(r.work, name), []byte(text), 0o600))
	}
	if out := awaittest.Must(r.command(r.sh, "./run", "mkfifo gate gate2; "+script).CombinedOutput()); len(out) > 0 {
		t.Errorf("output: %s", out)
	}
	// A report wrongly believed is not working, and so would put Seq ahead or leave a gap.
	believed := uint64(len(awaittest.Must(os.ReadFile(filepath.Join(r.work, "believed")))))
	for range 2 {
		if got := r.Current(); got.Seq != believed || got.Worked != believed || got.State != status.Working {
			t.Fatalf("got %+v, want %d reports believed. On disk:\n%s", got, believed,
				strings.ReplaceAll(string(awaittest.Must(os.ReadFile(filepath.Join(r.dir, "spool", "1000000000.log")))), "\x1f", "|"))
		}
		r.reopen()
	}
}

func TestOrderIsByLaunchThenSeq(t *testing.T) {
	for name, script := range orderCases {
		t.Run(name, func(t *testing.T) {
			eachShell(t, func(t *testing.T, r *rig) { playOrder(t, r, script) })
		})
	}
}

func TestAgentThatExecsItselfIsANewLaunch(t *testing.T) {
	if random, _ := os.ReadFile("/proc/sys/kernel/randomize_va_space"); string(random) != "2\n" {
		t.Skip("needs Linux's random stack addresses")
	}
	playOrder(t, newRig(t), `agent 'y 1; y 2; exec sh ./run "y 1; n 1; y 2"'`)
}

func TestMacOSWayOfReadingAncestorsGivesTheSameOrder(t *testing.T) {
	if _, err := exec.LookPath("ps"); err != nil || runtime.GOOS == "darwin" {
		t.Skip("needs another system's ps")
	}
	for _, name := range []string{"restart", "through sh -c", "through subshells", "older launch is still alive"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.alterShim(status.LineageScript, string(awaittest.Must(os.ReadFile("lineage_darwin.sh"))))
			playOrder(t, r, orderCases[name])
		})
	}
}
