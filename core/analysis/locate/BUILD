load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "schedule",
    deps = ["//core/base"],
)

shk_library(
    name = "diagnosis",
    srcs = [
        "corruption.c",
        "corruption.h",
        "crossings.c",
        "crossings.h",
        "diagnosis.c",
        "groups.c",
        "groups.h",
        "loss.c",
        "loss.h",
        "node_summary.c",
        "node_summary.h",
        "reachability.c",
        "reachability.h",
        "retest.c",
        "retest.h",
        "scores.c",
        "scores.h",
        "slow_cluster.c",
        "slow_groups.c",
        "slow_links.c",
        "slow_nodes.c",
        "slow_switches.c",
        "slowness.h",
        "state.c",
        "state.h",
    ],
    deps = [
        ":schedule",
        "//core/analysis:confirm",
        "//core/analysis:expect",
        "//core/analysis:statistics",
        "//core/analysis:thresholds",
        "//core/config:switches",
    ],
)

shk_library(
    name = "saved",
    srcs = [
        "saved.c",
        "saved_analysis.c",
        "saved_analysis.h",
        "saved_groups.c",
        "saved_links.c",
        "saved_nodes.c",
        "saved_outliers.c",
        "saved_switches.c",
    ],
    deps = [
        ":diagnosis",
        "//core/analysis:statistics",
    ],
)

shk_test(
    name = "saved_test",
    deps = [":saved"],
)

shk_test(
    name = "diagnosis_test",
    deps = ["//core/analysis/locate/simulator"],
)

shk_test(
    name = "schedule_test",
    deps = [":schedule"],
)

shk_library(
    name = "matrix",
    deps = [
        ":diagnosis",
        "//core/analysis:statistics",
    ],
)

shk_test(
    name = "matrix_test",
    deps = [
        ":matrix",
    ],
)
