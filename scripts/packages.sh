# What each part of the work needs from Debian and conda-forge, and how it is installed.
# Sourced by ./dev.

LIBRARY_PACKAGES=(g++ cmake ninja-build ccache pkg-config libabsl-dev libxxhash-dev libzstd-dev
  liblz4-dev libprotozero-dev libcurl4-openssl-dev libssl-dev libpugixml-dev nlohmann-json3-dev
  libsimpleini-dev)
TOOL_PACKAGES=("${LIBRARY_PACKAGES[@]}" libcli11-dev libedit-dev libcsv-dev libicu-dev)
TEST_PACKAGES=("${TOOL_PACKAGES[@]}" libgtest-dev libgmock-dev librapidcheck-dev python3)
BENCH_PACKAGES=("${TOOL_PACKAGES[@]}" libbenchmark-dev python3)
SANITIZER_PACKAGES=("${TEST_PACKAGES[@]}" clang-19 libclang-rt-19-dev llvm-19)
JAVA_PACKAGES=("${LIBRARY_PACKAGES[@]}" default-jdk-headless maven patchelf)
PYTHON_PACKAGES=("${LIBRARY_PACKAGES[@]}" python3-dev python3-venv)
FORMAT_PACKAGES=(clang-format-19 git python3)
LINT_PACKAGES=("${TEST_PACKAGES[@]}" "${BENCH_PACKAGES[@]}" "${FORMAT_PACKAGES[@]}" clang-19
  libclang-rt-19-dev clang-tidy-19 libclang-19-dev llvm-19-dev default-jdk-headless)
PACKAGING_PACKAGES=("${TOOL_PACKAGES[@]}" git dpkg-dev file)

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/tidemark

# Installs those of the packages given that are missing.
need() {
  local package missing=()
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    say "this is not Debian, so nothing is installed. It needs what Debian calls: $*"
    return
  fi
  for package in $(printf '%s\n' "$@" | sort -u); do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  say "installing ${missing[*]}"
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
}

# need_conda NAME PACKAGE...: installs them from conda-forge into $CACHE/NAME, unless they are there.
# Fails without micromamba.
need_conda() {
  local prefix=$CACHE/$1 package missing=
  for package in "${@:2}"; do
    compgen -G "$prefix/conda-meta/${package%%=*}-[0-9]*.json" >/dev/null || missing=yes
  done
  [[ -n $missing ]] || return 0
  command -v micromamba >/dev/null || return 1
  say "installing ${*:2} from conda-forge into $prefix"
  micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "${@:2}" >&2
}

# Sets TIDEMARK_MINIO to the server that the S3 tests start, if one can be had.
need_minio() {
  if [[ -n ${TIDEMARK_MINIO:-} ]]; then
    return
  elif need_conda minio minio-server; then
    export TIDEMARK_MINIO=$CACHE/minio/bin/minio
  elif [[ ${CI:-} == true ]]; then
    fail "the MinIO tests must run in CI: install micromamba, or set TIDEMARK_MINIO to the server"
  fi
}

# Sets TIDEMARK_ROCKSDB_ROOT to conda-forge's RocksDB, or else installs Debian's older one.
need_rocksdb() {
  if [[ -n ${TIDEMARK_ROCKSDB_ROOT:-} ]]; then
    return
  elif need_conda rocksdb rocksdb=11.8; then
    export TIDEMARK_ROCKSDB_ROOT=$CACHE/rocksdb
  else
    need librocksdb-dev
  fi
}
