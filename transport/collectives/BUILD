load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:transport_and_above"])

shk_library(
    name = "collective",
    hdrs = [
        "collective.h",
        "collective_table.h",
    ],
    deps = ["//core/data:element"],
)

shk_library(
    name = "communicator",
    srcs = [],
    deps = [
        ":collective",
        "//gpu:description",
        "//transport:interface",
    ],
)

# A new algorithm's file is found by the glob.
shk_library(
    name = "builtin",
    srcs = glob(
        ["*.c"],
        exclude = ["collective.c"],
    ) + [
        "algorithms.h",
        "pipeline.h",
        "task.h",
    ],
    deps = [
        ":communicator",
        "//core/analysis/locate:schedule",
        "//core/base",
        "//core/data:kernels",
        "//transport",
    ],
)
