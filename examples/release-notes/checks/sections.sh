# Passes if the notes have every section that a reader looks for. One reason for each that is missing.
notes=$1
reasons=
for heading in Added Fixed Upgrading; do
	grep -q "^## $heading" "$notes" && continue
	reasons="$reasons${reasons:+, }{\"file\": \"$notes\", \"message\": \"There is no $heading section.\",
		\"suggestion\": \"Add the heading '## $heading' with at least one line under it.\"}"
done
if [ -z "$reasons" ]; then
	echo '{"passed": true, "summary": "Every section is there."}'
else
	echo "{\"passed\": false, \"summary\": \"A section is missing.\", \"reasons\": [$reasons]}"
fi
