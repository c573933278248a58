# shellcheck shell=bash
# Completion of stacktally, for bash with bash-completion.

# Sets commands, and the operands and options of command $1.
_stacktally_tables() {
	: @TABLES@
}

_stacktally_words() {
	mapfile -t COMPREPLY < <(compgen -P "${2-}" -W "$1" -- "${cur#"${2-}"}")
}

# Completes a value of kind $1, which may be followed by its choices.
_stacktally_value() {
	local earlier=${cur%"${cur##*,}"}
	case $1 in
	file) _filedir ;;
	folder) _filedir -d ;;
	user) _stacktally_words "$(compgen -u)" ;;
	pid) _stacktally_words "$(cd /proc && echo [0-9]*)" "$earlier" ;;
	words\ *) _stacktally_words "${1#words }" ;;
	list\ *) _stacktally_words "${1#list }" "$earlier" ;;
	cgroup)
		mapfile -t COMPREPLY < <(cd /sys/fs/cgroup && compgen -d -S / -- "$cur")
		compopt -o nospace -o filenames
		;;
	esac
}

_stacktally() {
	# shellcheck disable=SC2034 # _init_completion sets prev.
	local cur prev words cword commands operands index kind=flag only_operands=
	local -A options=()
	_init_completion -n = || return
	_stacktally_tables "${words[1]}"

	if ((cword == 1)) || [[ $cword == 2 && ${words[1]} == help ]]; then
		[[ $cur == -* ]] && commands='--help --version'
		_stacktally_words "$commands"
		return
	fi
	for ((index = 2; index <= cword; index++)); do
		if [[ $kind != flag && $kind != optional* ]]; then
			((index == cword)) && _stacktally_value "$kind"
			kind=flag
		elif [[ $only_operands || ${words[index]} != -* ]]; then
			[[ $operands == command ]] && _stacktally_command "$index" && return
			((index == cword)) && _stacktally_value "$operands"
			kind=flag
		elif ((index < cword)); then
			[[ ${words[index]} == -- ]] && only_operands=yes
			kind=${options[${words[index]}]-flag}
		elif [[ $cur == --*=* ]]; then
			kind=${options[${cur%%=*}]-}
			cur=${cur#*=}
			_stacktally_value "${kind#optional }"
		else
			_stacktally_words "${!options[*]}"
		fi
	done
	return 0
}

# Hands over to the completion of the command at words[$1]. COMP_WORDS is also split at each =.
_stacktally_command() {
	local offset=0 joined='' before
	printf -v before %s "${words[@]:0:$1}"
	while ((${#joined} < ${#before})); do
		joined+=${COMP_WORDS[offset++]}
	done
	_command_offset "$offset"
	return 0
}

complete -F _stacktally stacktally
