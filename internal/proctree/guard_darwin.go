package proctree

import "time"

// listFunction completes guard.awk. ps does not give sessions.
const listFunction = `
function list(    command, line, field) {
	command = "ps -A -o pid= -o ppid= -o pgid= -o stat= -o lstart="
	while ((command | getline line) > 0) {
		if (split(line, field) != 9) continue
		parent[field[1]] = field[2]; group[field[1]] = session[field[1]] = field[3]
		start[field[1]] = field[6] "-" (field[7] + 0) "-" field[8] "-" field[9]; exited[field[1]] = field[4] ~ /Z/
	}
	close(command)
}
`

func listTools() []string { return []string{"ps"} }

// stamp writes a start time as listFunction reads one.
func stamp(start uint64) string {
	return time.Unix(0, int64(start)).UTC().Format("Jan-2-15:04:05-2006")
}
