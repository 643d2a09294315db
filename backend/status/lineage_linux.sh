lineage() {
	read -r boot </proc/sys/kernel/random/boot_id
	pid=$$ depth=0
	while [ "$depth" -lt 24 ] && read -r stat <"/proc/$pid/stat"; do
		name=${stat#*\(}
		name=${name%%) *}
		while case $stat in *') '*) ;; *) false ;; esac do stat=${stat#*) }; done
		set -- $stat
		[ $# -ge 26 ] || break
		# Flag 64 is "forked and has not exec'd".
		relay=$((depth == 0 || $7 & 64))
		case $relay$name in
		0sh | 0dash | 0bash | 0ash | 0zsh | 0ksh)
			# read drops the NULs between the arguments.
			read -r command <"/proc/$pid/cmdline"
			case $command in "$name"-c* | "$name"-[a-z]c* | /*/"$name"-c* | /*/"$name"-[a-z]c*) relay=1 ;; esac
			;;
		0timeout | 0setsid | 0flock | 0xargs) relay=1 ;;
		esac
		# Where the stack starts is chosen at random on each exec.
		chain="$chain $pid:${20}:$relay:$((${26} % 999983))" pid=$2 depth=$((depth + 1))
	done
}
