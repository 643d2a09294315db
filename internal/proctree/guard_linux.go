package proctree

import (
	"strconv"

	"github.com/panekit/panekit/internal/execspec"
)

// listFunction completes guard.awk. grep puts each file's path, and so the true pid, first.
const listFunction = `
function list(    command, line, path, field) {
	command = "grep -asxzHE '` + execspec.MarkerVar + `=[A-Za-z0-9]+' /proc/[0-9]*/environ | tr '\\0' '\\n'"
	while ((command | getline line) > 0)
		if (split(line, field, "[/=]") == 5 && (field[5] in wanted)) marked[field[3]] = 1
	close(command)
	command = "grep -sH '^Max file locks' /proc/[0-9]*/limits"
	while ((command | getline line) > 0)
		if (split(line, field, "[/ ]+") > 6 && (field[7] in wanted)) marked[field[3]] = 1
	close(command)
	command = "grep -asH ')' /proc/[0-9]*/stat"
	while ((command | getline line) > 0) {
		split(line, path, "/")
		sub(/.*\) /, "", line)
		if (split(line, field) < 20) continue
		parent[path[3]] = field[2]; group[path[3]] = field[3]; session[path[3]] = field[4]
		start[path[3]] = field[20]; exited[path[3]] = field[1] ~ /[ZX]/ && field[18] < 2
	}
	close(command)
}
`

func listTools() []string { return []string{"grep", "tr"} }

// stamp writes a start time as listFunction reads one.
func stamp(start uint64) string { return strconv.FormatUint(start, 10) }
