load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "steps",
    deps = ["//transport:interface"],
)

shk_library(
    name = "rank",
    srcs = [
        "inventory_step.c",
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
        "//gpu/inventory:probe",
        "//gpu/inventory:sysfs",
        "//gpu/runner",
        "//transport",
        "//transport/checks/pingpong",
        "//transport/control:client",
        "//transport/control:sockets",
    ],
)
