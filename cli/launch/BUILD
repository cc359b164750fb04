load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "launch",
    srcs = [],
    hdrs = [
        "identity.h",
        "launch.h",
        "placement.h",
        "rendezvous.h",
    ],
    deps = ["//core/base"],
)
