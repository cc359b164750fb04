load("//ci:rules.bzl", "shk_library")

shk_library(
    name = "commands",
    srcs = [
        "check.c",
        "inventory.c",
        "pingpong.c",
    ],
    visibility = ["//:cli_and_above"],
    deps = [
        "//cli/phases/inventory",
        "//cli/phases/pingpong",
        "//cli/run:coordinator",
        "//cli/settings",
    ],
)
