#!/bin/sh
# Stands in for the program it is named after. It puts back the hooks' variables,
# which a command such as `PYTHONPATH=src pytest` has replaced, and starts the real program.
# Its own variables have a prefix, since a name that the environment holds would be exported.
bridle_program=${0##*/}
bridle_hooks=${0%/bin/*}
. "$bridle_hooks/settings"

# A version manager's own shim searches PATH again, and must not find this one.
bridle_path=:$PATH:
while :; do
	case $bridle_path in
	*":$bridle_hooks/bin:"*) bridle_path=${bridle_path%%":$bridle_hooks/bin:"*}:${bridle_path#*":$bridle_hooks/bin:"} ;;
	*) break ;;
	esac
done
bridle_path=${bridle_path#:}
PATH=${bridle_path%:}

[ "${BRIDLE_HOOKS-}" = "$bridle_hooks" ] || exec "$bridle_program" "$@"

# Runs `cargo test` so that it names every test of every target, and records what it prints.
cargo_test() {
	bridle_place=options
	for bridle_arg; do
		shift
		case $bridle_place:$bridle_arg in
		*:-q | *:--quiet | *:--format=terse | *:--no-fail-fast) ;;
		options:test | options:t) set -- "$@" test --no-fail-fast && bridle_place=operands ;;
		*) set -- "$@" "$bridle_arg" ;;
		esac
	done
	bridle_log=$(mktemp "$bridle_hooks/reports/cargo.XXXXXX") || exec cargo "$@"
	bridle_status=$bridle_hooks/status.${bridle_log##*.}
	echo "bridle: cargo test" >"$bridle_log"
	unset BRIDLE_HOOKS
	PYTEST_ADDOPTS=${PYTEST_ADDOPTS#"$bridle_pytest_flag"}
	{
		CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false cargo "$@" 2>&1
		echo $? >"$bridle_status"
	} | tee -a "$bridle_log"
	exit "$(cat "$bridle_status" || echo 101)"
}

case $bridle_program in
go)
	if [ "${1-}" = env ]; then
		GOENV=$bridle_users_goenv
	elif [ -n "${GOFLAGS-}" ]; then
		# The last -exec wins, so the user's own stays in force.
		GOFLAGS="$bridle_go_flag ${GOFLAGS#"$bridle_go_flag "}"
	fi
	;;
cargo)
	case " $* " in
	*" --no-run "* | *" --list "* | *" --message-format"* | *" --help "* | *" -h "*) ;;
	*)
		for bridle_arg; do
			case $bridle_arg in
			-* | +*) ;;
			test | t) cargo_test "$@" ;;
			*) break ;;
			esac
		done
		;;
	esac
	;;
node)
	case ${NODE_OPTIONS-} in
	*"$bridle_node_flag"*) ;;
	*) export NODE_OPTIONS="$bridle_node_flag${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
	esac
	;;
*)
	case ${PYTHONPATH-}: in
	"$bridle_hooks":*) ;;
	*) export PYTHONPATH="$bridle_hooks${PYTHONPATH:+:$PYTHONPATH}" ;;
	esac
	;;
esac
exec "$bridle_program" "$@"
