lineage() {
	chain=$(TZ=UTC0 LC_ALL=C ps -A -o pid= -o ppid= -o lstart= -o args= | awk -v pid=$$ '
	{
		parent[$1] = $2
		month = (index("JanFebMarAprMayJunJulAugSepOctNovDec", $4) + 2) / 3
		gsub(":", "", $6)
		start[$1] = sprintf("%s%02d%02d%s", $7, month, $5, $6)
		shell[$1] = $8 ~ /(^|\/)(da|ba|a|z|k)?sh$/
		carrier[$1] = shell[$1] && $9 ~ /^-[a-z]?c$/ || $8 ~ /(^|\/)(timeout|setsid|flock|xargs)$/
		for (i = 8; i <= NF; i++) args[$1] = args[$1] " " $i
	}
	END {
		for (depth = 0; depth < 24 && pid > 0 && (pid in start); depth++) {
			subshell = shell[pid] && args[pid] == args[parent[pid]]
			printf " %s:%s:%d:0", pid, start[pid], depth == 0 || carrier[pid] || subshell
			pid = parent[pid]
		}
	}')
}
