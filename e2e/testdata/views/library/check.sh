if [ "$1" = page ]; then
	# What a test has put in $OUT/shots stands for a browser test's results.
	if [ -e src/T5.txt ] && [ -d "$OUT/shots" ]; then cp -R "$OUT/shots" .; fi
elif ! grep -qs '^works' "src/$1.txt"; then
	echo "FAIL $1: want 2 rows, got 0"
	exit 1
fi
