#!/usr/bin/env bash
# Puts every fuzzer, its seed corpus and its libraries in $OUT. They are built by the project's own
# toolchain, with ASan and UBSan together, so "address" is the only sanitizer on offer.
set -euo pipefail

if [[ ${SANITIZER:-address} != address ]]; then
  echo "build.sh: SANITIZER must be address, not $SANITIZER" >&2
  exit 2
fi

labels=$(./bazelw query 'attr(tags, fuzzer, //fuzz:all)')
[[ -n $labels ]] || { echo "build.sh: fuzz/BUILD declares no fuzzer" >&2; exit 2; }
mapfile -t targets <<<"$labels"
# shellcheck disable=SC2016 # $ORIGIN is for the loader.
./bazelw build --config=fuzz --linkopt='-Wl,-rpath,$ORIGIN/lib' "${targets[@]}"

python=$(third_party/prefix python)
mkdir -p "$OUT/lib"
for fuzzer in "${targets[@]#//fuzz:}"; do
  install "bazel-bin/fuzz/$fuzzer" "$OUT/$fuzzer"
  "$python/bin/python" -m zipfile --create "$OUT/${fuzzer}_seed_corpus.zip" "fuzz/corpus/${fuzzer%_fuzzer}"/*
  # The machine that runs them has none of the conda prefixes.
  ldd "bazel-bin/fuzz/$fuzzer" | awk -v cache="$(dirname "$python")/" 'index($3, cache) == 1 { print $3 }' |
    xargs --no-run-if-empty install --mode=644 --target-directory="$OUT/lib"
done
