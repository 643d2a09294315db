package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/installed"
	"github.com/panekit/panekit/internal/statefile"
)

// Versions says which releases of an agent a profile is known to fit.
// [ReadOnly] and [Ask] are refused on any other major version. All of 0.x is one major version.
type Versions struct {
	// Tested holds the versions on which the profile was tested. With none, no version is checked.
	Tested []string `toml:"tested"`
	// Breaking holds the versions on which a level is known not to hold. With any,
	// a version that cannot be read is refused too. With none, it gives a warning.
	Breaking []string `toml:"breaking"`
	// Packages names the npm packages that ship the agent. Their record is read instead of starting it.
	Packages []string `toml:"packages"`
	// Args make the agent print its version. Nil means "--version".
	Args []string `toml:"args"`
}

// Covers says whether the profile was tested on version's major version, and knows nothing against version.
func (v Versions) Covers(version string) bool {
	major := func(version string) string { return strings.Split(version, ".")[0] }
	return slices.ContainsFunc(v.Tested, func(tested string) bool { return major(tested) == major(version) }) &&
		!slices.ContainsFunc(v.Breaking, func(breaking string) bool { return strings.HasPrefix(version+".", breaking+".") })
}

var versionPrefix = regexp.MustCompile(`^\d+(\.\d+)*$`)

func (v Versions) check() error {
	for _, version := range slices.Concat(v.Tested, v.Breaking) {
		if !versionPrefix.MatchString(version) {
			return fmt.Errorf(`versions: %q is not a version number such as "1.2.3"`, version)
		}
	}
	return nil
}

// InstalledVersion returns the version of the agent that l would start. Its error matches [exec.ErrNotFound]
// if there is no such program. An agent that has to be asked is asked again only when its executable has changed,
// or after ten minutes. The answer is kept in l.StateDir.
func (p *Profile) InstalledVersion(ctx context.Context, l Launch) (string, error) {
	command := p.command(l)
	if len(command) == 0 {
		return "", fmt.Errorf("%w: %s has no command", backend.ErrInvalid, p.Name)
	}
	path, err := execspec.LookPath(command[0], l.variable("PATH"))
	if err != nil {
		return "", err
	}
	stateDir, err := statefile.StateDir(l.StateDir)
	if err != nil {
		return "", err
	}
	args := p.Versions.Args
	if args == nil {
		args = []string{"--version"}
	}
	program := installed.Program{Path: path, Args: slices.Concat(command[1:], args), Env: l.environment(), Packages: p.Versions.Packages}
	return program.Version(ctx, filepath.Join(stateDir, "versions"))
}

// environment returns the variables that the agent would have if no recipe set any.
func (l Launch) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return l.Inherit != nil && !slices.Contains(l.Inherit, name)
	})
	for name, value := range l.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// checkVersion says why the profile's restrictions might not hold on the agent that l would start.
// With an error they must not be relied on. With a warning they may be.
func (p *Profile) checkVersion(ctx context.Context, l Launch) (warning string, err error) {
	v := p.Versions
	if len(v.Tested) == 0 {
		return "", nil
	}
	tested := strings.Join(v.Tested, ", ")
	version, err := p.InstalledVersion(ctx, l)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", nil // The launch will fail, and say so in better words.
	case err != nil && len(v.Breaking) > 0:
		return "", fmt.Errorf("the version of %s cannot be read (%w), and version %s is known to ignore panekit's restrictions",
			p.Name, err, strings.Join(v.Breaking, ", "))
	case err != nil:
		return fmt.Sprintf("the version of %s cannot be read (%v); its profile was tested on %s", p.Name, err, tested), nil
	case !v.Covers(version):
		return "", fmt.Errorf("%s is version %s, and its profile was tested on %s", p.Name, version, tested)
	}
	return "", nil
}
