#!/usr/bin/env bash
# Runs a test, and fails it if a sanitizer reported in any of its processes. See hooks.c.
set -uo pipefail

export SHK_SANITIZER_LOG=$TEST_TMPDIR/sanitizer.log
# For processes that lose their environment. Tests outside the sandbox share it.
shared_log=/tmp/shakedown-sanitizer.log
touch "$SHK_SANITIZER_LOG" "$shared_log"
already_there=$(stat --format=%s "$shared_log")

"$@"
status=$?

tail --bytes=+$((already_there + 1)) "$shared_log" >>"$SHK_SANITIZER_LOG"
if grep -Eq 'ERROR: |SUMMARY: |runtime error: |WARNING: ThreadSanitizer|fatal error|CHECK failed' \
  "$SHK_SANITIZER_LOG"; then
  echo "A sanitizer reported in a process of this test, which itself exited $status:"
  cat "$SHK_SANITIZER_LOG"
  exit 86
fi
exit "$status"
