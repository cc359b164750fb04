load("//ci:rules.bzl", "shk_library")

shk_library(
    name = "inventory",
    srcs = [
        "classes.c",
        "classes.h",
        "evidence.c",
        "evidence.h",
        "inventory.c",
        "judge.c",
        "judge.h",
        "stock.c",
        "watch.c",
        "watch.h",
    ],
    hdrs = [
        "inventory.h",
        "stock.h",
    ],
    visibility = ["//:cli_and_above"],
    deps = [
        "//cli:console",
        "//cli/run",
        "//cli/run:retest",
        "//cli/run/network:dead_switches",
        "//gpu/inventory",
        "//gpu/inventory:counters",
        "//gpu/inventory:json",
        "//gpu/inventory:outline",
        "//gpu/inventory/census",
    ],
)
