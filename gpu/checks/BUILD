load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:gpu_and_above"])

# Requests, results and their codecs, for code that opens no device.
shk_library(
    name = "messages",
    srcs = [
        "request.c",
        "result.c",
    ],
    hdrs = [
        "request.h",
        "result.h",
    ],
    deps = ["//gpu:description"],
)

shk_library(
    name = "contention",
    deps = ["//core/base"],
)

shk_library(
    name = "watch",
    deps = [
        ":messages",
        "//core/base",
        "//gpu/nvml",
    ],
)

shk_library(
    name = "station",
    srcs = [
        "bandwidth.c",
        "buffer.c",
        "buffer.h",
        "burn.c",
        "check.c",
        "check.h",
        "gemm.c",
        "measure.c",
        "measure.h",
        "memtest.c",
        "nbody.c",
        "p2p.c",
        "product.c",
        "product.h",
        "station.c",
        "uvm.c",
    ],
    deps = [
        ":contention",
        ":messages",
        ":watch",
        "//core/base",
        "//gpu:device",
        "//gpu/cpu:kernels",
        "//gpu/inventory:affinity",
        "//gpu/kernels:work",
    ],
)
