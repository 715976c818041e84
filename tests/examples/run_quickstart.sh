#!/usr/bin/env bash
# Runs the program given twice in an empty folder, and checks what it prints.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
for _ in first second; do
  "$1" | diff - <(echo "10:01/ada = 5")
done
