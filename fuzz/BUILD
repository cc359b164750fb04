# One shk_fuzzer for each parser, in alphabetical order. See docs/ci.md.

# buildifier: disable=load
load(":defs.bzl", "shk_fuzzer")
