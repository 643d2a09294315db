package herdr

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

func terminalPath(pid int) (string, error) {
	path, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", pid))
	if err == nil && !strings.HasPrefix(path, "/dev/pts/") {
		err = fmt.Errorf("its input is %q", path)
	}
	return path, err
}

// observerAttributes keep a Ctrl-C at our terminal from the observer, and end it
// with us: by itself it would notice only at its next frame.
func observerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
