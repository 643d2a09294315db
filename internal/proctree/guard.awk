# panekit guard: when its owner dies, it does what End does, to every tree at once.
# "ID MARKER LIMITTAG PID START" adds or updates a tree, and "ID" drops it.
NF == 5 { guarded[$1] = $0 }
NF == 1 { delete guarded[$1] }

END {
	for (id in guarded) {
		split(guarded[id], field)
		wanted[field[2]] = wanted[field[3]] = 1
		if (field[4] > 1) ours[field[4]] = field[5]
	}
	for (tick = 0; tick < 10 && (pids = find()) != ""; tick++)
		system((tick ? "" : "kill -TERM" pids "; kill -CONT" pids "; ") "sleep 0.1")
	for (round = 0; round < 16 && (pids = find()) != ""; round++) {
		system("kill -STOP" pids)
		system("kill -KILL" pids find())
	}
}

# find returns the running processes of the trees, each after a space. list fills
# in start, parent, group, session, exited and marked, by pid.
function find(    pid, tree, grew, pids) {
	split("", start); split("", marked); split("", tree)
	list()
	do {
		grew = 0
		for (pid in start) {
			if (pid in tree) continue
			if ((pid in marked) || (pid in ours) && (ours[pid] "") == (start[pid] "") ||
			    (parent[pid] in tree) || (group[pid] in tree) || (session[pid] in tree)) {
				tree[pid] = grew = 1
				ours[pid] = start[pid]
				if (!exited[pid]) pids = pids " " pid
			}
		}
	} while (grew)
	return pids
}
