#!/usr/bin/env bash
# Shows that the durability tests can fail. In a copy of the tree, takes out one safeguard at a
# time, and expects the test that stands for it to notice.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
copy=$PWD/build/mutation
mkdir -p "$copy"
git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$copy"
cd "$copy"
export CCACHE_BASEDIR=$copy TIDEMARK_QUICK=1
cmake --log-level=WARNING --preset release -DCMAKE_UNITY_BUILD=ON >/dev/null

build() { cmake --build build/release --target durability_test >build.log || { cat build.log; exit 1; }; }
passes() { build/release/bin/durability_test --gtest_filter="$1" >test.log 2>&1; }

missed=0
# mutate WHAT TESTS FILE OLD NEW
mutate() {
  local original
  original=$(<"$3")
  [[ $original == *"$4"* ]] || { echo "$3 no longer holds: $4" >&2; exit 1; }
  printf '%s\n' "${original/"$4"/"$5"}" >"$3"
  build
  if passes "$2"; then
    echo "MISSED: $1"
    missed=1
  else
    echo "caught: $1: $(grep -m1 -o -E '(DATA_LOSS|INTERNAL): .{1,150}|verify missed it' test.log)"
  fi
  printf '%s\n' "$original" >"$3"
}

build
passes 'PowerLoss.*:Damage.*' || { cat test.log; exit 1; }
mutate "no sync of an SST" 'PowerLoss.*' storage/local_storage.cc 'file_->Sync()' 'kNoError'
mutate "no sync of the manifest's folder" 'PowerLoss.*' journal/local_layout.cc \
  'return folder.SyncFolder(kManifestFolder)' 'return absl::OkStatus()'
mutate "no check of a block's checksum" 'Damage.*' sst/format.cc \
  'if (Hash(covered, ' 'if (covered.empty() && Hash(covered, '
exit $missed
