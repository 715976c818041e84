#!/usr/bin/env bash
# Builds and runs the Nexmark benchmark of Flink's state backends. ./dev nexmark first builds Tidemark's jar.
#
# usage: [NEXMARK_JVM_OPTIONS=...] scripts/nexmark.sh [--quick] [--json FILE] [--help]
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
module=$root/build/flink/maven/2.2/tidemark-nexmark
backend=$root/build/flink/tidemark-flink-2.2.jar
(cd "$root/bindings/flink" && mvn --quiet --batch-mode -pl nexmark compile dependency:build-classpath >&2)

work=$(mktemp -d -t nexmark.XXXXXX)
jvm=
clean_up() {
  if [[ -n $jvm ]] && kill "$jvm" 2>/dev/null; then wait "$jvm" || true; fi
  rm -rf "$work"
}
trap clean_up EXIT

# Copies, so that a build does not change the classes under a run.
cp -R "$module/classes" "$work/classes"
if [[ -e $backend ]]; then cp "$backend" "$work/backend.jar"; fi

read -ra options <<<"${NEXMARK_JVM_OPTIONS:-}"
# The heap backend needs 8 GB for the full run. Flink's own start scripts open the same packages.
"${JAVA_HOME:+$JAVA_HOME/bin/}java" -Xms4g -Xmx8g -XX:+UseG1GC -XX:+ExitOnOutOfMemoryError -Djava.io.tmpdir="$work" \
  --add-opens=java.base/{java.lang,java.util,java.util.concurrent.atomic}=ALL-UNNAMED "${options[@]}" \
  -cp "$work/classes:$work/backend.jar:$(<"$module/classpath")" tidemark.nexmark.Nexmark "$@" &
jvm=$!
status=0
wait "$jvm" || status=$?
jvm=
exit "$status"
