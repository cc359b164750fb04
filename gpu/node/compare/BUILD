load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:gpu_and_above"])

shk_library(
    name = "comparison",
    srcs = [
        "compare.c",
        "differences.c",
        "majority.c",
        "majority.h",
        "records.c",
        "records.h",
        "rules.c",
        "rules.h",
    ],
    hdrs = [
        "comparison.h",
        "differences.h",
    ],
    deps = [
        "//core/analysis:compare",
        "//core/base",
        "//gpu/node:inventory",
    ],
)

shk_test(
    name = "comparison_test",
    deps = [":comparison"],
)
