#!/usr/bin/env bash
# usage: embed.sh SYMBOL FILE...
# Prints assembly for the files, joined, as the C string SYMBOL, and for their hash as SYMBOL_hash.
set -euo pipefail

symbol=$1
shift
hex=$(cat "$@" | sha256sum | cut -c1-64 | sed 's/../\\x&/g')
printf '%s\n' '.section .note.GNU-stack,"",@progbits' '.section .rodata'
printf '.globl %s\n.hidden %s\n' "$symbol" "$symbol" "${symbol}_hash" "${symbol}_hash"
printf '%s_hash:\n.asciz "%s"\n%s:\n' "$symbol" "$(printf '%b' "$hex" | base64)" "$symbol"
od -An -v -tx1 "$@" | sed 's/ /,0x/g; s/^,/.byte /'
echo '.byte 0'
