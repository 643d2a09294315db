# The pane's first process. Prepare sets dir, shell, announce and linger above.
PATH=/usr/bin:/bin:$PATH

# bash does job control through descriptor 2, so that stays the terminal. Opened
# for reading, it keeps "Stopped" and "Killed" off the screen. The other two are
# opened now so that they stay this launch's if the directory is used again.
exec 2</dev/tty 3>>"$dir/status" 4<>"$dir/exit.bell"

# A handler, unlike an ignored signal, is not passed on to the program.
trap : INT QUIT

# bash leaves every loop when a job stops, and dash limits recursion: use both.
resume() {
	while kill -0 "$pid"; do
		fg >/dev/null
		status=$?
	done
	if kill -0 "$pid"; then resume; fi
}

# One command, because between commands dash forgets the jobs that have ended.
run() {
	"$shell" "$dir/command.sh" 3>&- 4>&-
	status=$?
	read -r pid <"$dir/pid" || return "$status"
	resume
	# A program that died while it was stopped has not given its status yet.
	wait "$pid"
	late=$?
	[ "$late" = 127 ] || status=$late
	return "$status"
}

# Without job control an agent that suspends itself on Ctrl-Z never wakes.
set -m
# When a job dies of SIGINT, bash may drop the rest of the command, but keeps $?.
run
status=$?
set +m
trap '' INT QUIT TSTP

# The launcher collects its own children: herdr stalls on a pane's unreaped
# orphans. A child just forked may still swallow a trapped signal, but not USR1.
leave() {
	trap '' USR1 HUP TERM
	kill -s USR1 -- "-$$"
	wait
	exit "$status"
}
trap leave HUP TERM

# The command is still on disk if its shell was killed at once.
[ ! -e "$dir/command.sh" ] || rm -f "$dir/command.sh"
echo "$status" >&3
printf x >&4
[ -s "$dir/pid" ] || printf x 1<>"$dir/pid.bell"
exec 3>&- 4>&-

# The terminal is opened anew because the program may have left it non-blocking.
stty -echo -echonl -icanon -isig -ixon min 1 time 0 </dev/tty
printf '%s%03d\033\\' "$announce" "$status" >/dev/tty

cd /
cat </dev/tty >/dev/null &
# The status can be read here if the disk is full or its file has been removed.
PANEKIT_EXIT=$status sleep "$linger" &
wait $!
leave
