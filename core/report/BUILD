load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "result",
    srcs = [
        "host_names.c",
        "json_tools.c",
        "nodes.c",
        "result.c",
        "sources.c",
    ],
    hdrs = [
        "json_tools.h",
        "members.h",
        "nodes.h",
        "result.h",
        "sources.h",
    ],
    deps = [
        "//core/base",
        "//core/config:hostlist",
        "//core/config:nameset",
        "//core/config:quote",
        "@libraries//:jansson",
    ],
)

shk_library(
    name = "figure_phrase",
    deps = [
        "//core/base",
        "//core/config:quote",
        "//core/config:units",
    ],
)

shk_library(
    name = "formats",
    srcs = [
        "formats.c",
        "json.c",
        "junit.c",
        "prometheus.c",
        "terminal.c",
        "terminal_changes.c",
    ],
    deps = [
        ":figure_phrase",
        ":format_table",
        ":json_words",
        ":junit_document",
        ":prometheus_gauge",
        ":result",
    ],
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

shk_library(
    name = "json_words",
    srcs = [],
    visibility = ["//core:__subpackages__"],
)

shk_library(
    name = "topology",
    deps = [
        ":result",
        "//core/config:topology",
    ],
)

shk_test(
    name = "coll_logs_test",
    deps = [
        ":hccl_log",
        ":nccl_json",
        ":nccl_log",
    ],
)

shk_library(
    name = "escape",
    deps = ["//core/base"],
)

shk_library(
    name = "format_table",
    srcs = [],
)

shk_library(
    name = "junit_document",
    visibility = ["//visibility:private"],
    deps = [
        ":escape",
        "@libraries//:jansson",
    ],
)

shk_library(
    name = "prometheus_gauge",
    visibility = ["//visibility:private"],
    deps = [
        ":escape",
        "@libraries//:jansson",
    ],
)
