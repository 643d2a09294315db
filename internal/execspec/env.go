package execspec

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend"
)

func environment(spec backend.Spec, dir, marker string) (map[string]string, error) {
	allowed := make(map[string]bool, len(spec.Inherit))
	for _, name := range spec.Inherit {
		if err := checkName(name); err != nil {
			return nil, err
		}
		allowed[name] = true
	}
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if (spec.Inherit == nil || allowed[name]) && checkName(name) == nil && !describesOurPlace(name) {
			env[name] = value
		}
	}
	env["PWD"] = dir
	env[MarkerVar] = marker
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		if name == MarkerVar {
			return nil, invalid("the variable %s is reserved; set Marker instead", MarkerVar)
		}
		if err := checkName(name); err != nil {
			return nil, err
		}
		if err := checkWord("the variable "+name, name+"="+spec.Env[name]); err != nil {
			return nil, err
		}
		env[name] = spec.Env[name]
	}
	return env, nil
}

// checkName refuses the names that dash or bash would drop, reject or rewrite
// on the way through a launcher.
func checkName(name string) error {
	if before, _, found := strings.Cut(name, "="); found {
		return invalid("the variable name that starts %.80q holds \"=\"; give the name and the value apart", before)
	}
	if name == "" || strings.Trim(name, alphanumeric+"_") != "" || strings.Contains(digits, name[:1]) {
		return invalid("the variable name %.80q cannot pass through sh; use ASCII letters, digits and _, and no digit first", name)
	}
	switch name {
	case "_", "IFS", "OPTIND", "PPID", "UID", "EUID", "GROUPS", "SHLVL", "SHELLOPTS", "LINENO", "RANDOM", "SRANDOM",
		"SECONDS", "EPOCHSECONDS", "EPOCHREALTIME", "HISTCMD", "FUNCNAME", "DIRSTACK", "PIPESTATUS",
		"BASHOPTS", "BASHPID", "BASH_ALIASES", "BASH_ARGC", "BASH_ARGV", "BASH_ARGV0", "BASH_CMDS", "BASH_COMMAND",
		"BASH_LINENO", "BASH_SOURCE", "BASH_SUBSHELL", "BASH_VERSINFO":
		return invalid("the variable %s belongs to sh, which would not pass it on unchanged; leave it out", name)
	}
	return nil
}

// describesOurPlace reports whether a variable is about the agent, pane or
// terminal that this process runs in, and so would be false in a new one.
// Agents' names are listed singly, because the same prefixes hold their logins.
func describesOurPlace(name string) bool {
	switch name {
	case "CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT",
		"CLAUDE_CODE_CHILD_SESSION", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE",
		"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
		"GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR",
		"OPENCODE", "OPENCODE_PID", "CURSOR_AGENT", "AI_AGENT":
		return true
	case "TMUX", "TMUX_PANE", "STY", "ZELLIJ", "ZELLIJ_PANE_ID", "ZELLIJ_SESSION_NAME",
		"HERDR_ENV", "HERDR_SOCKET_PATH", "HERDR_BIN_PATH", "HERDR_WORKSPACE_ID", "HERDR_TAB_ID", "HERDR_PANE_ID", "HERDR_AGENT":
		return true
	case "TERM", "TERMCAP", "COLORTERM", "COLORFGBG", "COLUMNS", "LINES", "TERM_PROGRAM", "TERM_PROGRAM_VERSION",
		"TERM_SESSION_ID", "LC_TERMINAL", "LC_TERMINAL_VERSION", "ITERM_SESSION_ID", "KITTY_WINDOW_ID", "KITTY_PID",
		"WEZTERM_PANE", "VTE_VERSION", "WT_SESSION", "WINDOWID", "PWD", "OLDPWD":
		return true
	}
	return slices.ContainsFunc([]string{MarkerVar, "PANEKIT_REPORT", "PANEKIT_STATUS", "PANEKIT_RUN"}, func(ours string) bool {
		return name == ours || strings.HasPrefix(name, ours+"_")
	})
}
