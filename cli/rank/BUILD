load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "steps",
    deps = ["//transport:interface"],
)

shk_library(
    name = "rank",
    srcs = [
        "network_steps.c",
        "pingpong_step.c",
        "rank.c",
        "worker.c",
        "worker.h",
    ],
    deps = [
        ":steps",
        "//cli:console",
        "//core/config:units",
        "//gpu/inventory:affinity",
        "//transport",
        "//transport/checks/pingpong",
        "//transport/control:client",
        "//transport/control:sockets",
    ],
)
