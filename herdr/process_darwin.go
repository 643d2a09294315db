package herdr

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

func terminalPath(pid int) (string, error) {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(process.Eproc.Tdev))), nil
}

// observerAttributes keep a Ctrl-C at our terminal from the observer. If we are
// killed it ends at its next frame, or with the pane.
func observerAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
