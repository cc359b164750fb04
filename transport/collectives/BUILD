load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:transport_and_above"])

shk_library(
    name = "collective",
    deps = ["//core/data:element"],
)

shk_library(
    name = "communicator",
    srcs = [],
    deps = [
        ":collective",
        "//transport:interface",
    ],
)

shk_library(
    name = "builtin",
    srcs = [
        "algorithms.h",
        "builtin.c",
        "doubling.c",
        "pairwise.c",
        "pipeline.c",
        "pipeline.h",
        "ring.c",
        "team.c",
        "team.h",
        "tree.c",
    ],
    deps = [
        ":communicator",
        "//core/base",
        "//core/data:kernels",
        "//core/diagnosis:schedule",
        "//transport",
    ],
)
