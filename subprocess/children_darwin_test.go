package subprocess_test

import (
	"os/exec"
	"strconv"
	"strings"
)

func childPIDs(parent int) []string {
	out, _ := exec.Command("pgrep", "-P", strconv.Itoa(parent)).Output()
	return strings.Fields(string(out))
}
