# Put this folder on LD_LIBRARY_PATH beside gpu/cuda/double, and see double.h.

load("//ci:rules.bzl", "shk_binary")

shk_binary(
    name = "libnccl.so.2",
    testonly = True,
    srcs = [
        "bootstrap.c",
        "calls.c",
        "communicator.c",
        "double.h",
        "work.c",
    ],
    linkopts = ["-pthread"],
    linkshared = True,
    visibility = ["//:transport_and_above"],
    deps = [
        "//core/base",
        "//core/base:library",
        "//core/data:kernels",
        "//gpu/cuda/double:hooks",
        "//gpu/doubles:dma",
        "//transport/nccl:api",
    ],
)
