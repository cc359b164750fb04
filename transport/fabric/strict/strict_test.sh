#!/usr/bin/env bash
# usage: strict_test.sh OFFENDER STRICT_LIBRARY
# Each offence must be caught under its own rule, and good conduct must pass.
set -uo pipefail

export SHK_STRICT_LIBFABRIC FI_PROVIDER=tcp LD_LIBRARY_PATH=$PWD/${2%/*}
SHK_STRICT_LIBFABRIC=$(realpath lib/shakedown/libfabric.so.1)
failed=0
while read -r role offence status rule; do
  said=$(SHK_STRICT_PLAYS=$role "$1" "$offence" 2>&1)
  if (($? != status)) || [[ $said != *"$rule"* ]]; then
    echo "$role, $offence: expected status $status and '$rule', but it said '$said'"
    failed=1
  fi
done <<'CASES'
cxi   none            0
verbs no-descriptor   70 needs its descriptor
verbs past-region     70 must lie in
verbs long-message    70 max_msg_size
efa   touched-context 70 left alone
efa   sleep           70 needs a wait object
cxi   wide-tag        70 mem_tag_format
cxi   bound-region    70 closed before their endpoint
psm3  shared-context  70 a context of its own
CASES
exit $failed
