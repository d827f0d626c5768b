# Passes if a file has enough words. Transitions read the count from the metadata.
file=$1 least=$2
words=$(($(cat "$file" 2>/dev/null | wc -w)))
passed=true reasons=
if [ "$words" -lt "$least" ]; then
	passed=false
	reasons="{\"file\": \"$file\", \"message\": \"It has $words words.\", \"suggestion\": \"Write at least $least words in $file.\"}"
fi
echo "{\"passed\": $passed, \"summary\": \"$words words.\", \"reasons\": [$reasons], \"metadata\": {\"words\": $words}}"
