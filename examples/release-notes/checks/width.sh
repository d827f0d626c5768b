# Advises on lines of more than 80 characters. The score is the share of lines that fit.
awk -v file="$1" '
	length > 80 {
		reasons = reasons (long++ ? ", " : "") sprintf("{\"file\": \"%s\", \"line\": %d, \"message\": \"The line has %d characters.\", \"suggestion\": \"Wrap it at 80.\"}", file, NR, length)
	}
	END {
		printf "{\"passed\": %s, \"summary\": \"%d long line(s).\", \"score\": %.2f, \"reasons\": [%s]}\n", long ? "false" : "true", long, NR ? 1 - long / NR : 1, reasons
	}
' "$1"
