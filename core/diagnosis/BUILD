load("//ci:rules.bzl", "shk_library", "shk_test", "shk_test_library")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "statistics",
    deps = ["//core/base"],
)

shk_library(
    name = "schedule",
    deps = ["//core/base"],
)

shk_library(
    name = "diagnosis",
    srcs = [
        "diagnosis.c",
        "groups.c",
        "groups.h",
        "inquiry.c",
        "inquiry.h",
        "integrity.c",
        "integrity.h",
        "profile.c",
        "profile.h",
        "reach.c",
        "reach.h",
        "retest.c",
        "retest.h",
        "slow_cluster.c",
        "slow_groups.c",
        "slow_links.c",
        "slow_nodes.c",
        "slowness.h",
        "trial.c",
        "trial.h",
    ],
    deps = [
        ":schedule",
        ":statistics",
    ],
)
