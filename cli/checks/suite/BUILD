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
        "//cli:allocate",
        "//cli:console",
        "//cli/checks/suite/runner:events",
        "//cli/checks/suite/runner:plan_variables",
        "//cli/coordinator:retest_command",
        "//cli/coordinator:run",
        "//cli/coordinator:saved_logs",
        "//cli/coordinator:saving",
        "//core/analysis:gpu_counts",
        "//core/analysis:thresholds",
    ],
)

shk_library(
    name = "step",
    visibility = ["//:cli_and_above"],
    deps = [
        "//cli/checks/suite/runner",
        "//cli/checks/suite/runner:busy",
        "//cli/checks/suite/runner:plan_variables",
        "//cli/rank:worker",
        "//gpu/runner",
    ],
)
