load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "host_index",
    deps = [
        "//core/config:hostlist",
        "//core/config:nameset",
        "//core/report:result",
    ],
)

shk_library(
    name = "node_figures",
    deps = [
        ":host_index",
        "//core/analysis:statistics",
        "//core/analysis:thresholds",
        "//core/import:measurements",
    ],
)

shk_library(
    name = "series",
    srcs = [
        "series.c",
        "series_reader.c",
    ],
    deps = [
        ":host_index",
        "//core/analysis:statistics",
        "//core/config:quote",
    ],
)

shk_library(
    name = "finding_index",
    deps = ["//core/report:result"],
)

shk_library(
    name = "saved_comparisons",
    deps = ["//core/report:result"],
)

shk_library(
    name = "comparison",
    srcs = [
        "changes.c",
        "comparable.c",
        "comparable.h",
        "comparison.c",
        "confirm.c",
        "family_comparison.h",
        "findings.c",
        "inventories.c",
        "matches.c",
        "matches.h",
        "merged_runs.c",
        "repairs.c",
        "repairs.h",
    ],
    deps = [
        ":finding_index",
        ":saved_comparisons",
        ":series",
        "//core/analysis:confirm",
        "//core/analysis:statistics",
        "//core/analysis:thresholds",
        "//core/config:quote",
        "//core/config:units",
        "//core/report:figure_phrase",
        "//core/report:formats",
    ],
)

shk_test(
    name = "comparison_test",
    deps = [
        ":comparison",
        ":finding_index",
        ":node_figures",
        "//core/import",
        "//core/report:formats",
    ],
)
