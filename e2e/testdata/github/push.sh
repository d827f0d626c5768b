# push.sh BRANCH FILE CONTENT is someone else, who commits a file to a branch of the remote.
set -e
dir=$(mktemp -d)
git clone -q -b "$1" "$BARE" "$dir"
cd "$dir"
echo "$3" >"$2"
git add -A
git commit -q -m "Change $2"
git push -q origin HEAD
