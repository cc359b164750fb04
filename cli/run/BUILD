load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "crew",
    srcs = [
        "crew.c",
        "interrupt.c",
    ],
    hdrs = [
        "crew.h",
        "interrupt.h",
    ],
    deps = [
        "//cli:console",
        "//cli/launch",
        "//cli/rank:steps",
        "//transport/control:server",
    ],
)

shk_library(
    name = "run",
    deps = [
        ":crew",
        "//cli/settings",
        "//core/report:outfile",
        "//core/report:result",
    ],
)

shk_library(
    name = "roster",
    deps = [":run"],
)

shk_library(
    name = "absences",
    deps = [
        ":control_port",
        ":run",
    ],
)

shk_library(
    name = "staging",
    deps = [
        ":run",
        "//cli/launch/stage",
    ],
)

shk_library(
    name = "control_port",
    deps = [
        "//cli/launch:placement",
        "//core/config:textfile",
        "//transport/control:addresses",
    ],
)

shk_library(
    name = "assembly",
    deps = [
        ":control_port",
        ":run",
        ":staging",
        "//cli/launch/rendezvous",
        "//cli/rank",
    ],
)

shk_library(
    name = "saved_files",
    deps = ["//core/import"],
)

shk_library(
    name = "pictures",
    deps = [
        ":run",
        ":saved_files",
        "//cli/run/network",
        "//core/report:pairs_csv",
        "//core/report/html",
        "//core/report/maps:heat_map",
    ],
)

shk_library(
    name = "output",
    deps = [
        ":pictures",
        ":run",
        ":saved_files",
        "//core/report:formats",
        "//core/report:nccl_log",
        "//core/report:pairs_csv",
        "//core/report/html",
    ],
)

shk_library(
    name = "dry_run",
    deps = [
        ":control_port",
        "//cli:console",
        "//cli/launch",
        "//core/report:formats",
        "//transport",
    ],
)

shk_library(
    name = "coordinator",
    deps = [
        ":assembly",
        ":baseline",
        ":dry_run",
        ":output",
        ":phases",
        ":roster",
        ":run",
        ":staging",
        "//cli/run/network",
    ],
)

shk_library(
    name = "relaunch",
    deps = [
        ":absences",
        ":roster",
        ":staging",
        "//cli/run/network",
    ],
)

shk_library(
    name = "phases",
    deps = [
        ":absences",
        ":output",
        ":relaunch",
        "//core/report:conclusions",
    ],
)

shk_library(
    name = "retest",
    deps = [
        ":run",
        "//cli/settings",
        "//core/config:shell",
        "//core/config:units",
    ],
)

shk_library(
    name = "baseline",
    deps = [
        ":saved_files",
        "//cli/settings",
        "//core/baseline:comparison",
        "//core/baseline:node_figures",
    ],
)
