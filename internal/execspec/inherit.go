package execspec

import (
	"os"
	"os/exec"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// inherited returns one more than the highest descriptor that lacks close-on-exec. Go opens none
// like that, so they all came from our own parent, and it is enough to look once.
var inherited = sync.OnceValue(func() (count int) {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return 0
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			count = max(count, fd+1)
		}
	}
	return count
})

// OnlyFiles returns files with enough nil entries added to close every other descriptor
// in a child. Otherwise it would hold any lock or pipe that we were started with.
func OnlyFiles(files ...*os.File) []*os.File {
	all := make([]*os.File, max(len(files), inherited()))
	copy(all, files)
	return all
}

// Disown readies cmd to start a server that outlives us. It gets none of our descriptors
// and not our [LimitTag], so that its panes do not end with one that we happen to run in.
func Disown(cmd *exec.Cmd) {
	cmd.ExtraFiles = OnlyFiles(nil, nil, nil)[3:]
	clearLimitTag(cmd)
}
