load("//ci:rules.bzl", "shk_library")

shk_library(
    name = "suite",
    srcs = [
        "cases.c",
        "cases.h",
        "judge.c",
        "judge.h",
        "logs.c",
        "logs.h",
        "peers.c",
        "peers.h",
        "results.c",
        "results.h",
        "suite.c",
        "table.c",
        "table.h",
        "test_reports.c",
        "test_reports.h",
    ],
    visibility = ["//:cli_and_above"],
    deps = [
        "//cli:console",
        "//cli/run",
        "//cli/run:output",
        "//cli/run:retest",
        "//cli/suite:events",
        "//cli/suite:plan_variables",
        "//core/analysis:gpu_counts",
        "//core/analysis:thresholds",
        "//core/config:shell",
    ],
)
