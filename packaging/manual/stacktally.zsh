#compdef stacktally

# Sets subcommands, and the operands and specifications of command $1.
_stacktally_tables() {
	: @TABLES@
}

# Completes a value of kind $1, which may be followed by its choices.
_stacktally_value() {
	case $1 in
	file) _files ;;
	folder) _files -/ ;;
	user) _users ;;
	pid) _sequence _pids ;;
	words) compadd -- ${@[2,-1]} ;;
	list) _values -s , key ${@[2,-1]} ;;
	cgroup) _path_files -/ -W /sys/fs/cgroup ;;
	*) _message value ;;
	esac
}

_stacktally() {
	local -a subcommands specifications
	local operands
	_stacktally_tables $words[2]

	if ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then
		_describe command subcommands
		return
	fi
	local curcontext=${curcontext%:*:*}:stacktally-$words[2]:
	shift words
	((CURRENT--))
	case $operands in
	command) _arguments -s -S $specifications '(-)*::command:_normal' ;;
	file) _arguments -s -S $specifications '*:profile:_files' ;;
	*) _arguments -s -S $specifications ;;
	esac
}

_stacktally "$@"
