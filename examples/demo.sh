#!/bin/bash
# Runs the window job on generated events, and shows what its watermark freed.
#
#   usage: demo.sh BIN_DIR WORK_DIR
set -euo pipefail

PATH="$(realpath "$1"):$PATH"
mkdir -p "$2"
cd "$2"
rm -rf state

say() { printf '\n# %s\n' "$1"; }
run() {
  printf '$ %s\n' "$1"
  eval "$1"
}

job='tidemark-window-count --store state --input events.csv --time time --key page \
    --window 1m --lateness 2m --commit-every 60000'

say "Fifteen minutes of page views, some of them out of order."
run 'tidemark-generate-events 900000 > events.csv'

say "Count them by minute and page, and pause part of the way."
run "$job --pause-after 720000"

say "Only the open windows are left. The watermark passed the rest, and no row was deleted."
run 'tidemark version-dump state --table windows'
run 'tidemark version-dump state --html state.html'

say "The job goes on from its last commit. The end of the input closes all windows."
run "$job > counts.jsonl"
run 'head -n 3 counts.jsonl'

say "To see the paused store as a picture, open $PWD/state.html"
