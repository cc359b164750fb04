load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "roll",
    deps = [
        "//core/config:hostlist",
        "//core/config:nameset",
        "//core/report:result",
    ],
)

shk_library(
    name = "pairs_reader",
    srcs = [
        "pairs_reader.c",
        "pairs_reader_table.c",
    ],
    deps = [
        ":roll",
        "//core/config:csv",
        "//core/config:quote",
        "//core/config:units",
        "//core/report:pair_table",
        "//core/report:pairs_csv",
    ],
)

shk_library(
    name = "saved_result",
    deps = [
        ":overlap",
        ":roll",
        "//core/config:quote",
        "//core/report:formats",
        "//core/report:json_words",
    ],
)

shk_library(
    name = "standards",
    deps = [
        ":overlap",
        ":roll",
        "//core/config:quote",
        "//core/config:topology",
        "//core/report:conclusions",
        "//core/report:placing",
    ],
)

shk_library(
    name = "measurements",
    srcs = [
        "measurements.c",
        "measurements_judge.c",
    ],
    deps = [
        ":standards",
        "//core/config:quote",
        "//core/diagnosis:saved",
        "//core/report:conclusions",
        "//core/report:pairs_csv",
        "//core/report:placing",
    ],
)

shk_library(
    name = "overlap",
    deps = [":roll"],
)

shk_library(
    name = "sections",
    deps = ["//core/report:result"],
)

shk_library(
    name = "reader",
    hdrs = [
        "archive.h",
        "reader.h",
    ],
    deps = [
        ":measurements",
        ":saved_result",
        "//core/config:lines",
    ],
)

shk_library(
    name = "reader_of_json",
    deps = [
        ":reader",
        "//core/archive/nccl_tests:json_reader",
        "//core/config:quote",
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
        ":overlap",
        ":reader_of_json",
        ":reader_of_pairs",
        ":saved_result",
        ":sections",
        ":standards",
        "//core/archive/nccl_tests:log_reader",
    ],
)

shk_test(
    name = "archive_test",
    deps = [
        ":archive",
        "//core/report:escape",
        "//core/report:formats",
    ],
)
