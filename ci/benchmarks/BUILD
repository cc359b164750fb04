load("//ci:rules.bzl", "shk_binary")

shk_binary(
    name = "data_bench",
    srcs = ["data_bench.c"],
    deps = [
        "//core/data:kernels",
        "//core/data:pattern",
    ],
)

shk_binary(
    name = "gemm_bench",
    srcs = ["gemm_bench.c"],
    data = ["//:bundled_libraries"],
    env = {"SHAKEDOWN_LIB_DIR": "lib/shakedown"},
    deps = [
        "//core/base",
        "//gpu/checks:station",
        "//gpu/cpu:blas",
        "//gpu/cpu:pool",
    ],
)

shk_binary(
    name = "crowd_bench",
    srcs = ["crowd_bench.c"],
    data = ["//cli:shakedown"],
    deps = [
        "//cli:console",
        "//cli/rank:steps",
        "//core/config:units",
        "//transport/checks/pingpong",
        "//transport/control:dial",
    ],
)
