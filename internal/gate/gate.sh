#!/bin/sh
# Asks panekit whether the shell command on stdin only reads. It exits 0 if so,
# and otherwise gives the reason on stderr. Every failure is a refusal.
#
#   sh gate.sh SECONDS [KEY.PATH]
#
# It waits up to SECONDS for the answer. With KEY.PATH, stdin is JSON that holds the command there.
set +aeuvxC -f
umask 077
PATH=/usr/bin:/bin:$PATH
gate=${0%.sh} seconds=$1 timer=
call=$gate.$$.call answer=$gate.$$.answer

refuse() {
	printf '%s\n' "$1" >&2
	exit 1
}

# A timer that has only just been forked could still catch a gentler signal.
trap '[ -z "$timer" ] || { kill -9 "$timer"; wait; } 2>/dev/null; rm -f "$call" "$answer"' EXIT
trap 'exit 1' HUP INT TERM

[ ! -f "$gate.limit" ] || read -r seconds <"$gate.limit"
# A killed script that had the same process id may have left its pipe.
[ ! -e "$answer" ] || rm -f "$answer"
{ printf '%s\n' "$2" && cat; } >"$call" && mkfifo "$answer" || refuse 'panekit could not be asked about this command.'

# The timer holds the pipe open, so the read below ends when the timer does.
sleep "$seconds" >"$answer" 2>/dev/null </dev/null &
timer=$!
exec 3<"$answer"
[ ! -p "$gate.bell" ] || printf x 1<>"$gate.bell"
if ! read -r verdict reason <&3; then
	timer=
	mv -f "$call" "$gate.$$.unanswered"
	refuse 'No panekit supervisor was there to judge this command. Use your tools for reading files instead.'
fi
[ "$verdict" = pass ] || refuse "Only commands that read may run. $reason"
