load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:gpu_and_above"])

shk_library(
    name = "census",
    srcs = [
        "compare.c",
        "differences.c",
        "polls.c",
        "polls.h",
        "roster.c",
        "roster.h",
        "rules.c",
        "rules.h",
    ],
    hdrs = [
        "census.h",
        "differences.h",
    ],
    deps = [
        "//core/analysis:compare",
        "//core/base",
        "//gpu/inventory",
    ],
)

shk_test(
    name = "census_test",
    deps = [":census"],
)
