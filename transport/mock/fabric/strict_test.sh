#!/usr/bin/env bash
# usage: strict_test.sh OFFENDER STRICT_LIBRARY
# Each offence must be caught under its own rule, and good conduct must pass.
set -uo pipefail

export SHK_STRICT_LIBFABRIC FI_PROVIDER=tcp LD_LIBRARY_PATH=$PWD/${2%/*}:$PWD/gpu/mock/cuda
SHK_STRICT_LIBFABRIC=$(realpath lib/shakedown/libfabric.so.1)
failed=0
while read -r program role offence status rule; do
  [[ $program == "${1##*/}" ]] || continue
  said=$(SHK_STRICT_PLAYS=$role "$1" "$offence" 2>&1)
  if (($? != status)) || [[ $said != *"$rule"* ]]; then
    echo "$role, $offence: expected status $status and '$rule', but it said '$said'"
    failed=1
  fi
done <<'CASES'
offender     cxi   none            0
offender     verbs no-descriptor   70 needs its descriptor
offender     verbs past-region     70 must lie in
offender     verbs long-message    70 max_msg_size
offender     efa   touched-context 70 left alone
offender     efa   sleep           70 needs a wait object
offender     cxi   wide-tag        70 mem_tag_format
offender     cxi   bound-region    70 closed before their endpoint
offender     psm3  shared-context  70 a context of its own
offender     psm2  none            70 stands for any NIC
gpu_offender efa   none            0
gpu_offender cxi   none            0
gpu_offender cxi   unasked         70 must be asked for
gpu_offender cxi   other-gpu       70 the device that it names
gpu_offender cxi   as-host-memory  70 must name its interface
gpu_offender cxi   no-descriptor   70 device memory needs its descriptor
gpu_offender cxi   inject          70 only host memory may be injected
CASES
exit $failed
