load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "result",
    srcs = [
        "names.c",
        "result.c",
    ],
    deps = [
        "//core/base",
        "//core/config:hostlist",
        "@libraries//:jansson",
    ],
)

shk_library(
    name = "formats",
    srcs = [
        "json.c",
        "terminal.c",
    ],
    deps = [":result"],
)

shk_library(
    name = "conclusions",
    deps = [
        ":result",
        "//core/config:units",
        "//core/diagnosis",
    ],
)

shk_library(
    name = "outfile",
    deps = ["//core/base"],
)

shk_library(
    name = "pair_table",
    deps = [":result"],
)

shk_library(
    name = "pairs_csv",
    deps = ["//core/base"],
)

shk_library(
    name = "coll_row",
    deps = [":result"],
)

shk_library(
    name = "nccl_log",
    deps = [
        ":coll_row",
        ":formats",
    ],
)

shk_library(
    name = "nccl_json",
    deps = [":nccl_log"],
)

shk_library(
    name = "hccl_log",
    deps = ["//core/base"],
)

shk_test(
    name = "report_test",
    deps = [
        ":conclusions",
        ":formats",
        ":outfile",
        ":pair_table",
        ":pairs_csv",
    ],
)
