load("//ci:rules.bzl", "shk_binary")

shk_binary(
    name = "data_bench",
    srcs = ["data_bench.c"],
    deps = [
        "//core/data:kernels",
        "//core/data:pattern",
    ],
)
