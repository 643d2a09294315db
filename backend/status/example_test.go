package status_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/panekit/panekit/backend/status"
)

func ExampleBridge() {
	dir, err := os.MkdirTemp("", "status")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	bridge, err := status.Open(dir)
	if err != nil {
		log.Panic(err)
	}
	defer bridge.Close()

	agent := exec.Command("sh", "-c", `"$HERDR_BIN_PATH" pane report-agent "$HERDR_PANE_ID" \
		--source custom:demo --agent demo --state blocked --message 'May I?' --seq 1`)
	for name, value := range bridge.Env(false) {
		agent.Env = append(agent.Env, name+"="+value)
	}
	if err := agent.Run(); err != nil {
		log.Panic(err)
	}

	report, err := bridge.Changed(context.Background(), 0)
	fmt.Println(report.State, report.Message, err)
	// Output: blocked May I? <nil>
}
