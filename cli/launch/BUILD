load("//ci:rules.bzl", "shk_library", "shk_test", "shk_test_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "placement",
    srcs = [
        "placement.c",
        "surroundings.c",
    ],
    hdrs = [
        "placement.h",
        "surroundings.h",
    ],
    deps = [
        "//cli/settings",
        "//core/base",
        "//core/config:hostfile",
        "//core/config:hostlist",
        "//core/config:units",
    ],
)

shk_library(
    name = "ticket",
    srcs = [
        "identity.c",
        "ticket.c",
    ],
    hdrs = [
        "identity.h",
        "ticket.h",
    ],
    deps = [
        ":placement",
        "//cli/process",
        "//core/base",
        "//core/config:units",
    ],
)

shk_library(
    name = "command",
    srcs = [
        "command.c",
        "slurm_step.c",
    ],
    hdrs = [
        "command.h",
        "slurm_step.h",
    ],
    deps = [
        ":placement",
        ":ticket",
        "//cli/process",
        "//cli/process:words",
        "//core/base",
        "//core/config:hostlist",
        "//core/config:shell",
    ],
)

shk_library(
    name = "launcher_output",
    deps = [":command"],
)

shk_library(
    name = "slurm_query",
    deps = [":command"],
)

shk_library(
    name = "slurm_probe",
    deps = [
        ":command",
        ":launcher_output",
        ":slurm_query",
        "//cli/process",
        "//core/base",
    ],
)

shk_library(
    name = "launch",
    deps = [
        ":command",
        ":launcher_output",
        ":placement",
        ":slurm_probe",
        ":slurm_query",
        ":ticket",
        "//cli/process",
        "//core/base",
    ],
)

shk_test_library(
    name = "testing",
    hdrs = ["testing.h"],
    visibility = ["//visibility:private"],
    deps = [":placement"],
)

shk_test(
    name = "placement_test",
    deps = [
        ":command",
        ":placement",
        ":testing",
        ":ticket",
    ],
)

shk_test(
    name = "launch_test",
    deps = [
        ":launch",
        ":testing",
        "//cli/launch/rendezvous",
    ],
)
