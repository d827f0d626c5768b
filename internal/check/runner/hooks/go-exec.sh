#!/bin/sh
# The go command starts test binaries through this script (-exec), which also keeps their results out of
# its cache. The binary is made verbose and recorded; the go command sees the output that it asked for.
bridle_hooks=${0%/*}
. "$bridle_hooks/settings"

# What go does by itself, when there is no -exec, for a binary of another platform.
if command -v "go_${GOOS-}_${GOARCH-}_exec" >/dev/null 2>&1; then
	exec "go_${GOOS}_${GOARCH}_exec" "$@"
fi

# `go run` comes here too.
case " $* " in
*" -test.paniconexit0 "*) ;;
*) exec "$@" ;;
esac

[ "${GOENV-}" = "$bridle_hooks/goenv" ] && GOENV=$bridle_users_goenv
[ -n "${GOENV-}" ] || unset GOENV
[ -n "${GOFLAGS-}" ] && GOFLAGS=${GOFLAGS#"$bridle_go_flag "}
[ "${BRIDLE_HOOKS-}" = "$bridle_hooks" ] || exec "$@"
unset BRIDLE_HOOKS
PYTEST_ADDOPTS=${PYTEST_ADDOPTS#"$bridle_pytest_flag"}

case " $* " in
*" -test.list"* | *" -test.fuzz="*) exec "$@" ;;
esac
# Binaries from before Go 1.20 cannot frame their lines.
grep -q test2json "$1" || exec "$@"
bridle_log=$(mktemp "$bridle_hooks/reports/go.XXXXXX") || exec "$@"

bridle_frame=$(printf '\026')
bridle_filter="/^$bridle_frame=== /d; /^$bridle_frame *--- PASS/d; /^$bridle_frame *--- SKIP/d; s/$bridle_frame//g"
bridle_binary=$1
shift
for bridle_arg; do
	shift
	case $bridle_arg in
	-test.v=test2json) bridle_filter= ;;
	-test.v | -test.v=true) bridle_filter="s/$bridle_frame//g; /^=== NAME *\$/d" ;;
	-test.v=false) ;;
	*) set -- "$@" "$bridle_arg" ;;
	esac
done

bridle_status=$bridle_hooks/status.${bridle_log##*.}
echo "${bridle_frame}dir $PWD" >"$bridle_log"
{
	"$bridle_binary" -test.v=test2json "$@" 2>&1
	echo $? >"$bridle_status"
} | tee -a "$bridle_log" | LC_ALL=C sed "$bridle_filter"
read -r bridle_code <"$bridle_status" || bridle_code=1
echo "${bridle_frame}exit $bridle_code" >>"$bridle_log"
exit "$bridle_code"
