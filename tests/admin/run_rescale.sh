#!/usr/bin/env bash
# Runs the rescaling example, which compares the outputs itself, and checks that each of the four
# stores that it makes from others' rows linked files and wrote none.
set -euo pipefail

directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT

output=$("$1" "$directory")
echo "$output"
[[ $(grep -cE ': [1-9][0-9]* files linked, 0 written$' <<<"$output") == 4 ]]
grep -qE '^the same [1-9][0-9]{3,} rows' <<<"$output"
