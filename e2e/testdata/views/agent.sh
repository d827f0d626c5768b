# An agent for the library, whose tasks end in every way that a view shows. It holds on to the tasks in $HOLD until $OUT/go exists.
id=$BRIDLE_TASK_ID
if as reviewer; then
	[ "$id.$BRIDLE_ATTEMPT" != T5.1 ] || verdict rework '"summary": "The page works, but trusts its input.",
		"findings": [{"severity": "high", "file": "src/T5.txt", "message": "A title such as <b>Emma</b> is not escaped."}]'
	verdict pass '"summary": "It does what the task asks."'
fi
mkdir -p src
echo "Editing src/$id.txt"
case " $HOLD " in *" $id "*) pause ;; esac
case $id.$BRIDLE_ATTEMPT in
T2.1 | T6.*) grep -q 'use commas' "$PROMPT" && echo works >"src/$id.txt" || echo "draft $BRIDLE_ATTEMPT" >"src/$id.txt" ;;
T4.*) verdict blocked '"summary": "there is no mail server to send from"' ;;
*) printf 'works\nattempt %s\n' "$BRIDLE_ATTEMPT" >"src/$id.txt" ;;
esac
[ "$id" != T3 ] || echo 'CREATE TABLE loans (book INTEGER, reader TEXT);' >>schema.sql
echo "I wrote src/$id.txt. ${SAYS:-}"
