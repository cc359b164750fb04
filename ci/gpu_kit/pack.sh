#!/usr/bin/env bash
# usage: pack.sh ARCHIVE SCRIPT PROGRAM...
# Packs the programs with every library that they link and that is not the system's.
set -euo pipefail

archive=$1 script=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
kit=$scratch/gpu-kit
mkdir -p "$kit/bin" "$kit/lib"
cp -L "$script" "$kit"
cp -L "$@" "$kit/bin"
for program; do ldd "$program"; done |
  awk '$2 == "=>" && $3 !~ /^(\/usr)?\/lib/ && !seen[$1]++ { print $3 }' |
  while read -r library; do cp -L "$library" "$kit/lib"; done
chmod -R u+w "$kit"
tar -C "$scratch" --sort=name --mtime=@0 --owner=0 --group=0 -c gpu-kit | gzip -1 -n >"$archive"
