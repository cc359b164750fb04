# Put this folder on LD_LIBRARY_PATH beside gpu/cuda/double, and see double.h.

load("//ci:rules.bzl", "shk_binary", "shk_test")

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

shk_test(
    name = "double_test",
    data = [
        ":libnccl.so.2",
        "//gpu/cuda/double",
    ],
    env = {
        "LD_LIBRARY_PATH": "gpu/cuda/double:transport/nccl/double",
        "SHK_DOUBLE_GPUS": "2",
    },
    deps = [
        "//core/base:library",
        "//core/data:element",
        "//transport/nccl:session",
    ],
)
