load("//ci:rules.bzl", "shk_library")

shk_library(
    name = "device",
    srcs = [
        "census.c",
        "device.c",
        "findings.c",
        "fleet.c",
        "fleet.h",
        "intake.c",
        "links.c",
        "plan.c",
        "record.c",
        "speeds.c",
        "table.c",
    ],
    visibility = ["//:cli_and_above"],
    deps = [
        "//cli:console",
        "//cli/phases/inventory",
        "//cli/phases/pingpong",
        "//cli/rank:device_messages",
        "//cli/run",
        "//cli/run:retest",
        "//cli/run:roster",
        "//core/diagnosis:matrix",
        "//core/diagnosis:peers",
        "//core/diagnosis:statistics",
        "//gpu/nvml",
        "//gpu/runner",
    ],
)
