package backendtest

import (
	"context"
	"os"
	"time"

	"github.com/panekit/panekit/internal/await"
)

// poll waits until done is true. It is for files that another process writes:
// a file watcher would stop the clock of a synctest bubble, and a machine has few.
func poll(ctx context.Context, done func() bool) error {
	for pause := time.Millisecond; !done(); pause = min(pause+pause/4, 25*time.Millisecond) {
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	if await.Pause(ctx, d) {
		return nil
	}
	return ctx.Err()
}

func awaitFile(ctx context.Context, path string) error {
	return poll(ctx, func() bool { return exists(path) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// appendFile adds data in one write, so that writers in several processes do not mix.
func appendFile(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.Write(data)
	return err
}
