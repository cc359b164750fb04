load("@llvm_tools//:prefix.bzl", "PREFIX")
load("//ci:rules.bzl", "shk_library")

# Linked into every program under --config=asan and --config=tsan.
shk_library(
    name = "hooks",
    hdrs = [],
    # The runtime calls these before it is ready, and in the middle of a report.
    copts = ["-fno-sanitize=all"],
    local_defines = ['SYMBOLIZER=\\"%s/bin/llvm-symbolizer\\"' % PREFIX],
    visibility = ["//visibility:public"],
    alwayslink = True,
)

sh_binary(
    name = "watch",
    srcs = ["watch.sh"],
    visibility = ["//visibility:public"],
)
