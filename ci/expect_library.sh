#!/usr/bin/env bash
# Runs a test, and fails it unless its processes loaded $SHK_EXPECTED_LIBRARY and no other version
# of it. The witness is the system's loader, not the code under test.
set -euo pipefail

traces=$TEST_TMPDIR/loader
mkdir "$traces"
LD_DEBUG=files LD_DEBUG_OUTPUT=$traces/process "$@"

name=$(basename "${SHK_EXPECTED_LIBRARY%%.so*}")
loaded=$(sed -n "s,.*calling init: \(.*/$name\.so[.0-9]*\)\$,\1,p" "$traces"/* |
  xargs --no-run-if-empty -d '\n' realpath | sort -u)
if [[ $loaded != "$SHK_EXPECTED_LIBRARY" ]]; then
  echo "expected this test to load $SHK_EXPECTED_LIBRARY, but it loaded: ${loaded:-no $name}"
  exit 1
fi
