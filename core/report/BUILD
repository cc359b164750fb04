load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "result",
    srcs = [
        "names.c",
        "nodes.c",
        "result.c",
    ],
    hdrs = [
        "members.h",
        "nodes.h",
        "result.h",
    ],
    deps = [
        "//core/base",
        "//core/config:hostlist",
        "//core/config:nameset",
        "@libraries//:jansson",
    ],
)

shk_library(
    name = "formats",
    srcs = [
        "json.c",
        "terminal.c",
        "terminal_changes.c",
    ],
    deps = [
        ":json_words",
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
    visibility = ["//visibility:private"],
)

shk_library(
    name = "placing",
    deps = [
        ":result",
        "//core/config:topology",
    ],
)

shk_library(
    name = "seating",
    deps = [
        ":result",
        "//core/config:nameset",
        "//core/config:topology",
    ],
)

shk_library(
    name = "pair_maps",
    srcs = [
        "pair_maps.c",
        "pair_maps_reader.c",
    ],
    deps = [
        ":pairs_reader",
        ":seating",
        "//core/config:lines",
    ],
)

shk_library(
    name = "heat_map",
    deps = [":pair_maps"],
)

shk_library(
    name = "roll",
    deps = [
        ":result",
        "//core/config:hostlist",
        "//core/config:nameset",
    ],
)

shk_library(
    name = "pairs_reader",
    srcs = [
        "pairs_reader.c",
        "pairs_reader_table.c",
    ],
    deps = [
        ":pair_table",
        ":pairs_csv",
        ":roll",
        "//core/config:csv",
        "//core/config:quote",
        "//core/config:units",
    ],
)

shk_library(
    name = "json_reader",
    deps = [
        ":formats",
        ":json_words",
        ":overlap",
        ":roll",
        ":sections",
        "//core/config:quote",
    ],
)

shk_library(
    name = "standards",
    deps = [
        ":conclusions",
        ":json_reader",
        ":overlap",
        ":placing",
        ":roll",
        "//core/config:topology",
    ],
)

shk_library(
    name = "measurements",
    srcs = [
        "measurements.c",
        "measurements_judge.c",
    ],
    deps = [
        ":conclusions",
        ":pairs_csv",
        ":placing",
        ":standards",
        "//core/config:quote",
        "//core/diagnosis:saved",
    ],
)

shk_library(
    name = "overlap",
    deps = [":roll"],
)

shk_library(
    name = "sections",
    deps = [":result"],
)

shk_library(
    name = "reader",
    hdrs = [
        "archive.h",
        "reader.h",
    ],
    deps = [
        ":json_reader",
        ":measurements",
        "//core/config:lines",
    ],
)

shk_library(
    name = "reader_of_json",
    deps = [
        ":json_reader",
        ":reader",
        "//core/report/nccl_tests:json_reader",
    ],
)

shk_library(
    name = "reader_of_pairs",
    deps = [
        ":pairs_reader",
        ":reader",
    ],
)

shk_library(
    name = "archive",
    deps = [
        ":json_reader",
        ":overlap",
        ":reader_of_json",
        ":reader_of_pairs",
        ":standards",
        "//core/report/nccl_tests:log_reader",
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
    name = "junit",
    srcs = [
        "junit.c",
        "junit_document.c",
        "junit_document.h",
    ],
    deps = [
        ":escape",
        ":formats",
        ":json_words",
    ],
)

shk_library(
    name = "prometheus",
    srcs = [
        "prometheus.c",
        "prometheus_gauge.c",
        "prometheus_gauge.h",
    ],
    deps = [
        ":escape",
        ":json_words",
        ":result",
    ],
)

shk_test(
    name = "archive_test",
    deps = [
        ":archive",
        ":escape",
        ":formats",
    ],
)
