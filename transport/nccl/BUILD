load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//transport:__subpackages__"])

shk_library(
    name = "api",
    srcs = [],
    deps = ["//core/base"],
)

shk_library(
    name = "session",
    linkopts = ["-pthread"],
    deps = [
        ":api",
        "//core/base",
        "//gpu:device",
    ],
)

shk_library(
    name = "backend",
    deps = [
        ":session",
        "//core/base",
        "//core/base:library",
        "//core/data:element",
        "//transport:backend",
    ],
)

shk_library(
    name = "communicator",
    visibility = ["//:transport_and_above"],
    deps = [
        ":backend",
        "//core/base",
        "//transport",
        "//transport/collectives:communicator",
    ],
)
