# Put this folder, or `old` in it, on LD_LIBRARY_PATH, and see double.h.

load("//ci:rules.bzl", "shk_binary", "shk_library", "shk_test")

package(
    default_testonly = True,
    default_visibility = ["//:transport_and_above"],
)

exports_files(["write_device"])

shk_library(
    name = "common",
    srcs = [
        "cq.c",
        "device.c",
        "memory.c",
        "network.c",
        "network.h",
        "objects.c",
        "qp.c",
        "requester.c",
        "responder.c",
        "route.c",
        "work.c",
    ],
    hdrs = ["double.h"],
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    deps = [
        "//core/base",
        "//gpu/mock:dma",
        "//gpu/node:sysfs",
        "@libfabric//:verbs_headers",
    ],
    alwayslink = True,
)

[
    shk_binary(
        name = name,
        srcs = [source],
        linkopts = ["-Wl,-Bsymbolic,--version-script=$(location versions.lds)"],
        linkshared = True,
        deps = [
            "versions.lds",
            ":common",
        ],
    )
    for name, source in [
        ("libibverbs.so.1", "current.c"),
        ("old/libibverbs.so.1", "old.c"),
    ]
]

filegroup(
    name = "verbs",
    srcs = [
        "libibverbs.so.1",
        "old/libibverbs.so.1",
        "write_device",
    ],
)

shk_library(
    name = "current",
    hdrs = [],
    deps = [":common"],
    alwayslink = True,
)

shk_test(
    name = "double_test",
    data = [
        "write_device",
        "//gpu/mock/cuda",
    ],
    env = {"LD_LIBRARY_PATH": "gpu/mock/cuda"},
    deps = [
        ":current",
        "//core/base",
        "//gpu:device",
        "@libfabric//:verbs_headers",
    ],
)
