load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//core/import:__pkg__"])

shk_library(
    name = "test",
    srcs = [
        "test.c",
        "verdict.c",
    ],
    deps = [
        "//core/config:hostlist",
        "//core/config:nameset",
        "//core/config:quote",
        "//core/config:units",
        "//core/model",
    ],
)

shk_library(
    name = "line",
    deps = ["//core/config:nameset"],
)

shk_library(
    name = "table",
    deps = [
        ":line",
        ":test",
        "//core/import:heading",
    ],
)

shk_library(
    name = "stream",
    deps = [":table"],
)

shk_library(
    name = "log_reader",
    hdrs = [],
    deps = [
        ":stream",
        "//core/config:quote",
        "//core/import:reader",
    ],
)

shk_library(
    name = "json_reader",
    deps = [":table"],
)

shk_library(
    name = "cross_check",
    srcs = [
        "cross_check.c",
        "like_tests.c",
        "slow_tests.c",
        "test_set.h",
    ],
    deps = [
        ":test",
        "//core/analysis:confirm",
        "//core/analysis:statistics",
        "//core/analysis:thresholds",
        "//core/import:measurements",
    ],
)
