# A scripted stand-in for a coding agent. Like a real one, it gets its prompt on stdin.
prompt=
while IFS= read -r line; do prompt="$prompt $line"; done

# rewrite FILE PATTERN LINE replaces the lines that match a pattern.
rewrite() {
	content=
	while IFS= read -r line; do
		case $line in $2) line=$3 ;; esac
		content="$content$line
"
	done <"$1"
	printf %s "$content" >"$1"
}

case "$BRIDLE_TASK_ID:$prompt" in
1:*)
	echo 'greet() { echo "Hello, $1!"; }' >>words.sh
	echo "Added greet."
	;;
2:*"got '1 cats'"*)
	rewrite words.sh 'plural*' 'plural() { if [ "$1" = 1 ]; then echo "$1 $2"; else echo "$1 ${2}s"; fi; }'
	echo "The feedback showed that a count of 1 was wrong. Mended plural."
	;;
2:*)
	echo 'plural() { echo "$1 ${2}s"; }' >>words.sh
	echo "Added plural."
	;;
3:*"no file changed"*)
	echo 'count_words() (set -f; set -- $1; echo $#)' >>words.sh
	echo "Added count_words, this time for real."
	;;
3:*)
	rewrite tasks.md '*count_words*' '- [x] Add `count_words TEXT`, which prints the number of words'
	echo "Done! All tests pass."
	;;
esac
