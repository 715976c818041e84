# ./dev flink and ./dev nexmark: the native library, the jars, and what runs them. Sourced by ./dev.

FLINK_RELEASES=(2.2 2.3 1.20)

# With -q, a warning that fails the build would not be shown.
maven() { mvn -B -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -f bindings/flink/pom.xml "$@" >&2; }

# Leaves the library among the jars' resources. With conda-forge's compiler and sysroot, it needs
# nothing of a machine but glibc 2.28.
build_native_library() {
  local arch triple folder resource flags=()
  case $(uname -m) in
    x86_64) arch=amd64 triple=x86_64-conda-linux-gnu folder=64 ;;
    aarch64) arch=aarch64 triple=aarch64-conda-linux-gnu folder=aarch64 ;;
    *) fail "the Flink backend is built on x86_64 or aarch64, not $(uname -m)" ;;
  esac
  need "${JAVA_PACKAGES[@]}"
  export JAVA_HOME=${JAVA_HOME:-$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")}
  if need_conda portable "gxx_linux-$folder=13" "sysroot_linux-$folder=2.28" libabseil-static \
    zstd-static lz4-c-static lz4-c=1.9.4 xxhash; then
    local prefix=$CACHE/portable
    folder=build/flink/portable
    # Header-only, and not on conda-forge. The rest of /usr/include must stay out of sight.
    mkdir -p $folder/include
    ln -sfn /usr/include/protozero $folder/include/protozero
    flags=(-DCMAKE_C_COMPILER="$prefix/bin/$triple-gcc" -DCMAKE_CXX_COMPILER="$prefix/bin/$triple-g++"
      -DCMAKE_PREFIX_PATH="$prefix" -DTIDEMARK_PROTOZERO_INCLUDE_DIR="$PWD/$folder/include"
      -Dpkgcfg_lib_TIDEMARK_CODECS_lz4="$prefix/lib/liblz4.a"
      -Dpkgcfg_lib_TIDEMARK_CODECS_zstd="$prefix/lib/libzstd.a"
      "-DCMAKE_MODULE_LINKER_FLAGS=-static-libstdc++ -static-libgcc")
  else
    folder=build/flink/system
    say "there is no micromamba, so the jar needs this system's Abseil, LZ4, zstd and libstdc++"
  fi
  configure jni -B $folder -DCMAKE_UNITY_BUILD="${TIDEMARK_UNITY:-ON}" "${flags[@]}"
  cmake --build $folder >&2
  resource=build/flink/resources/tidemark/native/linux-$arch
  mkdir -p $resource
  strip --strip-debug -o $resource/libtidemark_jni.so $folder/bindings/flink/native/libtidemark_jni.so
  patchelf --remove-rpath $resource/libtidemark_jni.so
}

# build_jar RELEASE
build_jar() {
  [[ " ${FLINK_RELEASES[*]} " == *" $1 "* ]] ||
    fail "there are jars for Flink ${FLINK_RELEASES[*]}, not $1"
  maven -pl backend -P "flink-$1" -Dmaven.test.skip package
  say "built build/flink/tidemark-flink-$1.jar"
}

# Sets FLINK_HOME to a distribution, which its makers publish in their Python packages.
need_flink_distribution() {
  local prefix=$CACHE/flink-2.2.1
  if [[ ! -d $prefix ]]; then
    need python3-pip
    say "installing Flink's distribution from PyPI into $prefix"
    rm -rf "$prefix.tmp"
    python3 -m pip install -q --no-deps --no-compile --target "$prefix.tmp" \
      apache-flink==2.2.1 apache-flink-libraries==2.2.1 >&2
    mv "$prefix.tmp" "$prefix"
  fi
  export FLINK_HOME=$prefix/pyflink
}

command_flink() {
  local release
  case ${1:-2.2} in
    test)
      build_native_library
      if (($# > 1)); then
        maven -pl backend "${@:2}" test
        return
      fi
      maven package
      for release in "${FLINK_RELEASES[@]:1}"; do
        TIDEMARK_SEEDS=1 maven -pl backend -P "flink-$release" -Dgroups=every-release package
      done
      ;;
    lint)
      need "${JAVA_PACKAGES[@]}"
      maven -P lint spotless:check test-compile
      ;;
    format)
      need "${JAVA_PACKAGES[@]}"
      maven spotless:apply
      ;;
    demo)
      command_build
      build_native_library
      maven -pl backend,demo -Dmaven.test.skip package
      need_flink_distribution
      bindings/flink/demo/run.sh build/flink build/release/bin/tidemark
      ;;
    all)
      build_native_library
      for release in "${FLINK_RELEASES[@]}"; do build_jar "$release"; done
      ;;
    [0-9]*)
      build_native_library
      build_jar "${1:-2.2}"
      ;;
    *) usage >&2; exit 2 ;;
  esac
}

command_nexmark() {
  local script=$PWD/scripts/nexmark.sh
  command_flink
  cd "$CALLER"
  exec "$script" "$@"
}
