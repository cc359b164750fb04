load("//ci:rules.bzl", "shk_library")

shk_library(
    name = "pingpong",
    srcs = [
        "baseline.c",
        "baseline.h",
        "load.c",
        "pingpong.c",
        "prober.c",
        "prober.h",
        "queue_pairs.c",
        "queue_pairs.h",
        "record.c",
        "record.h",
    ],
    visibility = ["//:cli_and_above"],
    deps = [
        "//cli:allocate",
        "//cli:console",
        "//cli/coordinator:retest_command",
        "//cli/coordinator:run",
        "//cli/coordinator:saving",
        "//cli/coordinator/network",
        "//cli/coordinator/network:switches",
        "//core/analysis:statistics",
        "//core/analysis:thresholds",
        "//core/analysis/baseline:comparison",
        "//core/analysis/locate:diagnosis",
        "//core/import:measurements",
        "//core/import:node_figures",
        "//core/report:conclusions",
        "//core/report:pair_table",
        "//core/report:pairs_csv",
        "//transport/checks/pingpong",
    ],
)

shk_library(
    name = "step",
    hdrs = [],
    visibility = ["//:cli_and_above"],
    deps = [
        "//cli/rank:worker",
        "//core/config:units",
        "//transport/checks/pingpong",
    ],
)
