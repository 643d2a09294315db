package proctree

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Wait blocks until p has exited, or ctx ends. p need not be our child.
func (p Process) Wait(ctx context.Context) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return os.NewSyscallError("kqueue", err)
	}
	defer func() { _ = unix.Close(queue) }()
	_, err = unix.Kevent(queue, []unix.Kevent_t{
		{Filter: unix.EVFILT_USER, Flags: unix.EV_ADD},
		{Ident: uint64(p.PID), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT},
	}, nil, nil)
	if errors.Is(err, unix.ESRCH) {
		return nil
	}
	if err != nil {
		return os.NewSyscallError("kevent", err)
	}
	if running, err := p.Running(); !running {
		return err
	}

	woken := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(woken)
		_, _ = unix.Kevent(queue, []unix.Kevent_t{{Filter: unix.EVFILT_USER, Fflags: unix.NOTE_TRIGGER}}, nil, nil)
	})
	events := make([]unix.Kevent_t, 1)
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Kevent(queue, nil, events, nil)
	}
	if !stop() {
		<-woken
		// Both may have happened while this process was suspended.
		if running, err := p.Running(); !running && err == nil {
			return nil
		}
		return ctx.Err()
	}
	return os.NewSyscallError("kevent", err)
}
