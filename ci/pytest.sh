#!/usr/bin/env bash
# Runs pytest inside a Bazel test.
set -euo pipefail
exec "$(<"$TEST_SRCDIR/python/prefix.txt")/bin/python" -B -m pytest -q -p no:cacheprovider \
  --rootdir=. --basetemp="$TEST_TMPDIR/pytest" --junitxml="$XML_OUTPUT_FILE" "$@"
