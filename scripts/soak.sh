#!/usr/bin/env bash
# Runs the random tests and the fuzz targets with ever new seeds, and adds up what they tried.
# ./dev soak builds what this needs. The first failure ends it, with the command that replays it.
#
# usage: scripts/soak.sh [MINUTES [CORES [BUILD_FOLDER]]]
set -euo pipefail

minutes=${1:-30}
cores=${2:-$(getconf _NPROCESSORS_ONLN)}
build=${3:-build}
if [[ ! $minutes =~ ^[1-9][0-9]*$ || ! $cores =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: scripts/soak.sh [MINUTES [CORES [BUILD_FOLDER]]]" >&2
  exit 2
fi
out=$build/soak
rm -f "$out"/{*.log,*.tally,failed}
mkdir -p "$out"/{journal,manifest,sst,shell}
cp "$(dirname "${BASH_SOURCE[0]}")"/../tests/cases/* "$out/shell"
export UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1

# run WORKER COMMAND...
run() {
  local log=$out/$1.log
  ((SECONDS < minutes * 60)) && [[ ! -e $out/failed ]] || return 0
  echo "$(date +%T) ${*:2}"
  if env "${@:2}" >"$log" 2>&1; then
    sed -n -e 's/^tally //p' -e 's/^Done \([0-9]*\) runs.*/fuzz-inputs \1/p' "$log" >>"$out/$1.tally"
  else
    tail -n 100 "$log"
    echo "soak: FAILED, and the whole output is in $log. Replay with: ${*:2}" | tee "$out/failed"
  fi
}

work() {
  local seed target random_tests='--gtest_filter=-Format.*:StorageFault.*:ForgottenSync.*'
  while ((SECONDS < minutes * 60)) && [[ ! -e $out/failed ]]; do
    seed=$((SRANDOM / 2 + 1))
    run "$1" TIDEMARK_SEED=$seed "$build/release/bin/durability_test" "$random_tests"
    run "$1" TIDEMARK_SEED=$seed TIDEMARK_QUICK=1 "$build/asan/bin/durability_test" "$random_tests"
    run "$1" TIDEMARK_SEED=$seed "$build/tsan/bin/durability_test" '--gtest_filter=Threads.*'
    run "$1" TIDEMARK_SEED=$seed "$build/release/bin/allocation_test"
    run "$1" TIDEMARK_SEED=$seed TIDEMARK_QUICK=1 "$build/asan/bin/allocation_test"
    run "$1" TIDEMARK_SEED=$seed "$build/release/bin/admin_test" '--gtest_filter=Random*'
    run "$1" TIDEMARK_SEED=$seed "$build/release/bin/engine_test" '--gtest_filter=*Model*:FollowTest.ACopy*'
    run "$1" TIDEMARK_SEED=$seed "$build/release/bin/costs_test"
    run "$1" TIDEMARK_SEED=$seed "$build/release/bin/s3_test" '--gtest_filter=*Simulation*:*Random*:DiskCache*:Takeover*:-Minio*'
    for target in journal manifest sst shell; do
      run "$1" "$build/asan/bin/${target}_fuzzer" -seed=$seed -max_total_time=15 -len_control=0 -timeout=60 \
        -malloc_limit_mb=70 -artifact_prefix="$out/" "$out/$target"
    done
  done
}

workers=()
for ((worker = 0; worker < cores; ++worker)); do
  work "$worker" &
  workers+=($!)
done
for worker in "${workers[@]}"; do wait "$worker"; done
[[ ! -e $out/failed ]] || exit 1
echo "soak: clean after $((SECONDS / 60)) minutes"
awk '{sum[$1] += $2} END {for (what in sum) printf "%12d %s\n", sum[what], what}' "$out"/*.tally | sort -k2
