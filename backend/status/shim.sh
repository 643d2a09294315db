#!/bin/sh
# panekit's stand-in for herdr: it notes an agent's state in the spool beside it.
# It is rewritten whenever it differs. A report forks nothing, a hook one grep.
set +aeuvxC -f
umask 077
LC_ALL=C PATH=/usr/bin:/bin:$PATH dir=${0%/*}
nl='
'
verb= state= source= agent= seq= session= message= boot= chain=

# Hooks and reports are alike from here. A record is one line, short enough for
# any shell to write at once. Each spool file takes about 256, which a tally counts.
deliver() {
	set +f
	for file in "$dir"/spool/*.log; do :; done
	set -f
	number=${file##*/} tally=
	number=${number%.log}
	case $number in *[!0-9]*) number=1000000000 ;; esac
	read -r tally <"$dir/spool/$number.tally"
	if [ "${#tally}" -ge 256 ]; then
		rm -f "$dir/spool/$((number - 3)).log" "$dir/spool/$((number - 3)).tally"
		number=$((number + 1))
	fi
	IFS=$nl
	set -- $message
	IFS=@RS@
	message="$*"
	printf '\n1\037%s\037%s\037%s\037%s\037%s\037%s\037%s\037%s\037%.1024s\037.\n' \
		"$verb" "$state" "$source" "$agent" "$seq" "$session" "$boot" "$chain" "$message" >>"$dir/spool/$number.log" || return
	[ ! -p "$dir/bell" ] || printf x 1<>"$dir/bell"
	printf x >>"$dir/spool/$number.tally"
	return 0
} 2>/dev/null

# word succeeds for a value of at most $2 bytes that cannot break a record.
word() {
	case $1 in *[[:cntrl:]]*) return 1 ;; esac
	[ "${#1}" -le "$2" ]
}

# A hook must never disturb the agent, which may show its output or obey its status.
if [ "$1" = hook ]; then
	exec >/dev/null 2>&1
	verb=hook state=$2 payload=$3
	# grep reads to the end, so that the agent sees no broken pipe, and far quicker than sh.
	ids() { grep -aoE '"(session_id|thread-id)" *: *"[^"\]*"'; }
	[ $# -gt 2 ] || [ -t 0 ] || payload=$(ids)
	# Cutting a prefix takes sh time in the square of its length.
	[ "${#3}" -le 1024 ] || payload=$(printf %s "$3" | ids)
	for key in '"session_id"' '"thread-id"'; do
		case $payload in *$key*) ;; *) continue ;; esac
		session=${payload#*"$key"}
		case ${session%%\"*} in *[!:\ ]*) session= ;; esac
		session=${session#*\"}
		session=${session%%\"*}
		break
	done
	word "$session" 128 || session=
	word "$state" 16 && deliver
	exit 0
fi

refuse() {
	printf 'panekit status shim: %s\n' "$1" >&2
	exit "${2:-2}"
}

case "$1 $2" in
'pane report-agent' | 'pane release-agent' | 'pane report-agent-session') verb=$2 ;;
# herdr invites users' hooks to call this, and a hook's status 2 blocks Claude's prompt.
'pane report-metadata') refuse 'this is not herdr; there is nowhere to show metadata' 1 ;;
*) refuse 'this is not herdr; it knows only pane report-agent, release-agent and report-agent-session' ;;
esac
shift 2

pane=
while [ $# -gt 0 ]; do
	case $1 in
	--) break ;;
	--*=*) flag=${1%%=*} value=${1#*=} ;;
	--*)
		[ $# -gt 1 ] || refuse 'the last flag has no value'
		flag=$1 value=$2
		shift
		;;
	*) flag=pane value=$pane$1 ;;
	esac
	shift
	case $flag in
	pane) pane=$value ;;
	--source) source=$value ;;
	--agent) agent=$value ;;
	--state) state=$value ;;
	--seq) seq=${value:-none} ;;
	--message) message=$value ;;
	--agent-session-id) session=$value ;;
	--agent-session-path | --session-start-source) ;;
	*) refuse 'unknown flag' ;;
	esac
done

[ -n "$pane" ] && { [ "$pane" = @PANE@ ] || [ "$pane" = "$HERDR_PANE_ID" ]; } || refuse 'the pane must be $HERDR_PANE_ID'
[ -n "$source" ] && [ -n "$agent" ] && word "$source" 64 && word "$agent" 64 || refuse '--source and --agent take 1 to 64 bytes'
word "$session" 128 || refuse '--agent-session-id takes at most 128 bytes'
[ "${#message}" -le 16384 ] || refuse '--message takes at most 16384 bytes'
case $seq in *[!0-9]* | ?????????????????????*) refuse '--seq takes a 64-bit number' ;; esac
case $verb:$state in
report-agent:idle | report-agent:working | report-agent:blocked | report-agent:unknown | release-agent: | report-agent-session:) ;;
*) refuse '--state takes idle, working, blocked or unknown, and only with report-agent' ;;
esac

# lineage sets chain to PID:START:RELAY:IMAGE for this process and its ancestors,
# which may be gone by the time the record is read. RELAY is 1 for one that seems
# only to carry a call: a subshell, sh -c, timeout. IMAGE changes on exec, or is 0.
# It sets boot if START counts from one.
@LINEAGE@
lineage 2>/dev/null
deliver && exit 0
printf 'panekit status shim: cannot write in %s/spool\n' "$dir" >&2
exit 1
