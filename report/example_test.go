package report_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/panekit/panekit/report"
)

func ExampleReportSealer() {
	dir, err := os.MkdirTemp("", "report")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	sealer, err := report.NewSealer(report.Options{StateDir: dir + "/state"})
	if err != nil {
		log.Panic(err)
	}
	defer sealer.Close()
	slot, err := sealer.Prepare("review-1", dir)
	if err != nil {
		log.Panic(err)
	}

	// A model would be sent slot.Instruction(); a script reads the variables.
	agent := exec.Command("sh", "-c", `printf 'Looks good.\n%s\n' "$PANEKIT_REPORT_END" >"$PANEKIT_REPORT"`)
	for name, value := range slot.Env() {
		agent.Env = append(agent.Env, name+"="+value)
	}
	if err := agent.Run(); err != nil {
		log.Panic(err)
	}

	rep, err := slot.Wait(context.Background())
	fmt.Printf("%q %s %v\n", rep.Body, rep.SealedBy, err)
	// Output: "Looks good.\n" agent <nil>
}
