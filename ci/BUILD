load("@libraries//:prefix.bzl", "PREFIX")
load(":precompile.bzl", "precompiled_header")
load(":rules.bzl", "TEST_FLAGS")

# Parsing GoogleTest is most of the cost of compiling a test.
precompiled_header(
    name = "precompiled_gtest",
    testonly = True,
    copts = TEST_FLAGS,
    includes = [
        "gmock/gmock.h",
        "gtest/gtest.h",
    ],
    version = PREFIX,
    visibility = ["//visibility:public"],
    deps = ["@libraries//:gtest"],
)

exports_files([
    "gpu-check",
    "pytest.sh",
    "vcluster",
    "vrdma",
    "vrdma-init",
    "vslurm",
])

sh_binary(
    name = "expect_library",
    srcs = ["expect_library.sh"],
)
