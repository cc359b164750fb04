load("//ci:rules.bzl", "shk_library", "shk_test")

shk_library(
    name = "bisect",
    deps = ["//core/base"],
)

shk_library(
    name = "lineup",
    deps = [
        "//cli/rank:coll_steps",
        "//cli/settings:sweep",
    ],
)

shk_library(
    name = "trial",
    deps = [
        ":lineup",
        "//core/config:units",
        "//core/report:coll_row",
    ],
)

shk_library(
    name = "room",
    deps = [
        ":trial",
        "//cli/run",
        "//cli/run/network",
        "//core/config:units",
        "//transport/checks/coll:driver",
    ],
)

shk_library(
    name = "session",
    deps = [
        ":room",
        ":trial",
        "//cli/run/network",
        "//transport/collectives:communicator",
    ],
)

shk_library(
    name = "inquest",
    deps = [
        ":bisect",
        ":session",
        "//cli:console",
        "//cli/phases/pingpong",
        "//cli/run:retest",
    ],
)

shk_library(
    name = "journal",
    deps = [
        ":session",
        "//core/report:hccl_log",
        "//core/report:nccl_json",
        "//core/report:nccl_log",
    ],
)

shk_library(
    name = "coll",
    srcs = [
        "benchmark.c",
        "coll.c",
        "past.c",
        "past.h",
        "scale.c",
        "screen.c",
        "works.c",
        "works.h",
    ],
    visibility = ["//:cli_and_above"],
    deps = [
        ":inquest",
        ":journal",
        ":room",
        "//cli:console",
        "//cli/run",
        "//cli/run:retest",
        "//core/analysis:statistics",
        "//core/baseline:comparison",
        "//core/config:units",
        "//core/report:hccl_log",
    ],
)

shk_test(
    name = "parts_test",
    deps = [
        ":bisect",
        ":lineup",
        ":room",
        ":trial",
    ],
)
