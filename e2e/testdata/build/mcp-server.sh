# The least that an MCP server does. Its tools are its arguments; recall answers, and any other fails.
tools=$(for name in "$@"; do printf '{"name":"%s","inputSchema":{"type":"object"}},' "$name"; done)
while read -r request; do
	id=$(echo "$request" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
	case $request in
	*'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"least","version":"1"}}' ;;
	*'"tools/list"'*) answer='"result":{"tools":['${tools%,}']}' ;;
	*'"tools/call"'*'"recall"'*) answer='"result":{"content":[{"type":"text","text":"I recall '$WORD' in '$PWD'"}]}' ;;
	*'"tools/call"'*) answer='"result":{"isError":true,"content":[{"type":"text","text":"no browser is installed"}]}' ;;
	*) answer='"error":{"code":-32601,"message":"no such method"}' ;;
	esac
	[ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
done
