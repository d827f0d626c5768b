# IDS holds the tasks of this call, and $OUT/batches gets a line for each call.
IDS=$(echo ${BRIDLE_TASK_IDS:-$BRIDLE_TASK_ID})
echo "$BRIDLE_ROLE $IDS" >>"$OUT/batches"

# judge [ID VERDICT] passes every task of the call but that one.
judge() {
	all=pass each=
	for id in $IDS; do
		word=pass
		[ "$id" != "$1" ] || word=$2 all=$2
		each="$each${each:+, }{\"id\": \"$id\", \"verdict\": \"$word\", \"summary\": \"$word for $id\"}"
	done
	verdict $all "\"tasks\": [$each]"
}

# work writes a file for each task of the call.
work() { for id in $IDS; do echo "$id" >"$id.txt"; done; }
