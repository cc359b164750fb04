load("//ci:rules.bzl", "shk_library")

shk_library(
    name = "commands",
    srcs = [
        "check.c",
        "coll.c",
        "device.c",
        "inventory.c",
        "pingpong.c",
        "report.c",
        "suite.c",
    ],
    visibility = ["//:cli_and_above"],
    deps = [
        "//cli:console",
        "//cli/launch:placement",
        "//cli/phases/coll",
        "//cli/phases/device",
        "//cli/phases/inventory",
        "//cli/phases/pingpong",
        "//cli/phases/suite",
        "//cli/rank",
        "//cli/run:coordinator",
        "//cli/run:output",
        "//cli/settings",
        "//cli/settings:drop_in",
        "//cli/settings:sweep",
        "//cli/suite:parcel",
        "//cli/suite:sources",
        "//core/report:archive",
    ],
)
