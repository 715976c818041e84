#!/usr/bin/env bash
# Uses Tidemark from outside, in every way that docs/installing.md gives.
#
#   .ci/packaging.sh installed   after ./dev package: find_package, pkg-config, the Debian package
#   .ci/packaging.sh fetched     FetchContent of HEAD from a git URL, without S3
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
work=$root/build/outside-${1:?installed or fetched}
rm -rf "$work"
mkdir -p "$work"
cd "$work"

fail() { echo "packaging: $*" >&2; exit 1; }

# build_outside FOLDER [CMAKE_FLAG...]
build_outside() {
  cmake -S "$root/.ci/outside" -B "$1" -G Ninja --log-level=WARNING --no-warn-unused-cli "${@:2}"
  cmake --build "$1"
}

run_quickstart() {
  [[ $("$@") == "10:01/ada = 5" ]] || fail "$* did not print the row that is left"
  echo "ran $*"
}

check_programs() {
  "$1/bin/tidemark" verify clicks
  "$1/bin/tidemark-window-count" --help >/dev/null
}

installed() {
  # It is moved before use, so nothing in it may depend on where it was put.
  cmake --install "$root/build/release" --prefix "$work/first" >/dev/null
  mv first prefix

  build_outside by-cmake -DCMAKE_PREFIX_PATH="$work/prefix"
  run_quickstart by-cmake/quickstart
  run_quickstart by-cmake/quickstart_c
  check_programs prefix
  build_outside c-alone -DCMAKE_PREFIX_PATH="$work/prefix" -DTIDEMARK_COMPONENTS=c \
    -DCMAKE_DISABLE_FIND_PACKAGE_absl=ON
  run_quickstart c-alone/quickstart_c

  export PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig
  # shellcheck disable=SC2046
  {
    c++ -std=c++20 "$root/examples/quickstart.cc" -o by-pc $(pkg-config --cflags --libs tidemark)
    cc "$root/examples/quickstart.c" -o by-pc-c $(pkg-config --cflags --libs tidemark_c)
  }
  TIDEMARK_MANUAL=prefix/share/doc/tidemark python3 -B "$root/tests/project/manual_test.py"
  cp prefix/share/doc/tidemark/examples/recipes/timers.h .
  # shellcheck disable=SC2046
  echo '#include "timers.h"' | c++ -std=c++20 -fsyntax-only -xc++ - $(pkg-config --cflags tidemark)
  run_quickstart ./by-pc
  run_quickstart env LD_LIBRARY_PATH=prefix/lib ./by-pc-c

  local package=("$root"/build/release/tidemark_*.deb)
  dpkg-deb --field "${package[-1]}" Depends | grep libabsl || fail "the package lacks its dependencies"
  dpkg-deb --extract "${package[-1]}" unpacked
  diff <(cd prefix && find . | sort) <(cd unpacked/usr && find . | sort) ||
    fail "the package does not hold what is installed"
  check_programs unpacked/usr
  run_quickstart env LD_LIBRARY_PATH=unpacked/usr/lib ./by-pc-c
}

fetched() {
  local package without=()
  for package in GTest rapidcheck Python3 benchmark CLI11 nlohmann_json CURL OpenSSL pugixml; do
    without+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON")
  done
  # TIDEMARK_UNITY=OFF takes minutes longer, and shows that each file includes what it uses.
  build_outside by-fetch "${without[@]}" -DTIDEMARK_WITH_S3=OFF \
    -DCMAKE_UNITY_BUILD="${TIDEMARK_UNITY:-ON}" \
    -DTIDEMARK_URL="file://$root" -DTIDEMARK_TAG="$(git -C "$root" rev-parse HEAD)" \
    -DCMAKE_CXX_FLAGS="-Wall -Wextra -Werror"
  run_quickstart by-fetch/quickstart
  [[ $(find by-fetch/_deps/tidemark-build -name '*.dir' -printf '%f\n') == tidemark.dir ]] ||
    fail "FetchContent built more than the library"
  if nm --undefined-only by-fetch/_deps/tidemark-build/libtidemark.a | grep -E 'curl_|pugi|EVP_'; then
    fail "the library without S3 still needs its packages"
  fi
}

"$1"
