load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "directory",
    deps = [
        "//core/config:hostlist",
        "//core/config:nameset",
        "//core/report:result",
    ],
)

shk_library(
    name = "node_figures",
    deps = [
        ":directory",
        "//core/archive:measurements",
        "//core/diagnosis:statistics",
    ],
)

shk_library(
    name = "tracks",
    srcs = [
        "tracks.c",
        "tracks_reader.c",
    ],
    deps = [
        ":directory",
        "//core/config:quote",
        "//core/diagnosis:statistics",
    ],
)

shk_library(
    name = "docket",
    deps = ["//core/report:result"],
)

shk_library(
    name = "earlier",
    deps = ["//core/report:result"],
)

shk_library(
    name = "comparison",
    srcs = [
        "changes.c",
        "charges.c",
        "company.c",
        "comparison.c",
        "hearing.h",
        "inventories.c",
        "likeness.c",
        "likeness.h",
        "matches.c",
        "matches.h",
        "repairs.c",
        "repairs.h",
        "retrial.c",
    ],
    deps = [
        ":docket",
        ":earlier",
        ":tracks",
        "//core/config:quote",
        "//core/config:units",
        "//core/diagnosis:statistics",
        "//core/diagnosis:tolerances",
        "//core/report:figure_phrase",
        "//core/report:formats",
    ],
)

shk_test(
    name = "comparison_test",
    deps = [
        ":comparison",
        ":docket",
        ":node_figures",
        "//core/archive",
        "//core/report:formats",
    ],
)
