load("//ci:rules.bzl", "shk_library")

shk_library(
    name = "pingpong",
    srcs = [
        "load.c",
        "past.c",
        "past.h",
        "pingpong.c",
        "prober.c",
        "prober.h",
        "record.c",
        "record.h",
        "tree.c",
        "tree.h",
    ],
    visibility = ["//:cli_and_above"],
    deps = [
        "//cli:console",
        "//cli/run",
        "//cli/run:retest",
        "//cli/run/network",
        "//core/archive:measurements",
        "//core/baseline:comparison",
        "//core/baseline:node_figures",
        "//core/diagnosis",
        "//core/diagnosis:statistics",
        "//core/report:conclusions",
        "//core/report:pair_table",
        "//core/report:pairs_csv",
        "//core/report:placing",
        "//transport/checks/pingpong",
    ],
)
