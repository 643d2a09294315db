// Package installed finds out which version of a program is installed, without starting it each time.
package installed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/panekit/panekit/internal/statefile"
)

const (
	// answerTimeout is how long a program may take to print its version. Gemini CLI needs 5 s on a busy machine.
	answerTimeout = 20 * time.Second
	// answerLifetime is how long an answer is remembered. It cannot be for good, because
	// a wrapper or a version manager's shim stays the same when the program behind it changes.
	answerLifetime = 10 * time.Minute
	// failureLifetime is shorter, as a busy machine can be the cause. It spares a batch one wait for each task.
	failureLifetime = time.Minute
	// pipeTimeout is how long we wait for a child of the program that holds its output open.
	pipeTimeout = time.Second

	cacheFormat = 1
)

// A Program is a command whose version is wanted.
type Program struct {
	// Path is the executable's. Args make it print its version.
	Path string
	Args []string
	// Env is the environment in which it is asked.
	Env []string
	// Packages names the npm packages that ship it.
	Packages []string
}

// Version returns the program's version, such as "1.2.3". It reads the record of the npm package
// that holds the executable. If there is none it asks the program, and remembers the answer in cacheDir.
func (p Program) Version(ctx context.Context, cacheDir string) (string, error) {
	file, err := filepath.EvalSymlinks(p.Path)
	if err != nil {
		return "", err
	}
	if version := p.packaged(file); version != "" {
		return version, nil
	}
	identity, err := identify(file)
	if err != nil {
		return "", err
	}
	// Without a cache, the answer only takes longer.
	_ = errors.Join(statefile.MkdirAll(filepath.Dir(cacheDir)), statefile.MkdirAll(cacheDir))
	cache := filepath.Join(cacheDir, statefile.Key(fmt.Sprintf("%q %q", p.Path, p.Args)))
	// The tasks of a batch start together, and one of them asks for all.
	waiting, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if lock, err := statefile.WaitLock(waiting, cache+".lock"); err == nil {
		defer func() { _ = lock.Unlock() }()
	}
	var known answer
	if statefile.ReadJSON(cache+".json", cacheFormat, &known) != nil || !known.holdsFor(identity) {
		number, err := p.ask(ctx)
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		known = answer{Identity: identity, Time: time.Now(), Number: number}
		if err != nil {
			known.Failure = err.Error()
		}
		_ = statefile.WriteJSON(cache+".json", cacheFormat, known, statefile.Atomic)
	}
	if known.Number == "" {
		return "", errors.New(cmp.Or(known.Failure, p.commandLine()+" printed no version number"))
	}
	return known.Number, nil
}

// An answer is what came of asking a program. Number is empty if it gave no version, and Failure if it ended well.
type answer struct {
	Identity string    `json:"identity"`
	Time     time.Time `json:"time"`
	Number   string    `json:"number"`
	Failure  string    `json:"failure,omitempty"`
}

func (a answer) holdsFor(identity string) bool {
	lifetime := answerLifetime
	if a.Failure != "" {
		lifetime = failureLifetime
	}
	return a.Identity == identity && time.Since(a.Time).Abs() < lifetime
}

// identify returns text that changes when the file is replaced or written to.
func identify(file string) (string, error) {
	info, err := os.Stat(file)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(file, info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano()), nil
}

// packaged returns the version of the npm package that holds file, if that is one of the program's.
func (p Program) packaged(file string) string {
	for _, dir := range []string{filepath.Dir(file), filepath.Dir(filepath.Dir(file))} {
		var record struct{ Name, Version string }
		data, err := os.ReadFile(filepath.Join(dir, "package.json"))
		if err == nil && json.Unmarshal(data, &record) == nil && slices.Contains(p.Packages, record.Name) {
			return lastVersion(record.Version)
		}
	}
	return ""
}

// ask runs the program. It returns no version and no error if the program ends well without printing one.
func (p Program) ask(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, fmt.Errorf("it gave no answer in %v", answerTimeout))
	defer cancel()
	cmd := exec.CommandContext(ctx, p.Path, p.Args...)
	// In a project's directory the program might load that project's start-up files.
	cmd.Dir, cmd.Env = "/", p.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = pipeTimeout
	var out head
	cmd.Stdout = &out
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("%s: %w", p.commandLine(), err)
	}
	return lastVersion(string(out)), nil
}

// commandLine leaves out all arguments but the last, as the others may hold secrets.
func (p Program) commandLine() string {
	return fmt.Sprintf("%q", strings.Join(append([]string{p.Path}, p.Args[max(0, len(p.Args)-1):]...), " "))
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	const enough = 16 << 10
	*h = append(*h, data[:min(len(data), enough-len(*h))]...)
	return len(data), nil
}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

// lastVersion returns the first version on the last line that has one. Earlier lines may be a wrapper's.
func lastVersion(text string) (version string) {
	for line := range strings.Lines(text) {
		if found := versionNumber.FindString(line); found != "" {
			version = found
		}
	}
	return version
}
