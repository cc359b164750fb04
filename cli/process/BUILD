load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "process",
    srcs = [
        "descriptors.c",
        "process.c",
        "programs.c",
    ],
    hdrs = [
        "descriptors.h",
        "process.h",
        "programs.h",
    ],
    linkopts = ["-pthread"],
    deps = [
        "//cli:console",
        "//core/base",
        "//core/base:descriptor_table",
    ],
)

shk_library(
    name = "words",
    deps = ["//core/base"],
)

shk_library(
    name = "crash",
    deps = [
        "//cli:console",
        "//core/base:resource_limits",
    ],
)

shk_library(
    name = "startup",
    deps = ["//core/base:resource_limits"],
)
