# Tests one task: sh test.sh NUMBER
. ./words.sh

expect() {
	want=$1
	shift
	got=$("$@" 2>/dev/null)
	[ "$got" = "$want" ] && return
	echo "$*: expected '$want', got '$got'"
	exit 1
}

case $1 in
1) expect "Hello, world!" greet world ;;
2) expect "2 cats" plural 2 cat && expect "1 cat" plural 1 cat ;;
3) expect 3 count_words "one two  three" && expect 0 count_words "" ;;
*) exit 2 ;;
esac
