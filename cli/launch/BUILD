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
    name = "process",
    linkopts = ["-pthread"],
    deps = ["//core/base"],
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
        ":process",
        "//core/base",
        "//core/config:units",
    ],
)

shk_library(
    name = "words",
    deps = ["//core/base"],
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
        ":words",
        "//core/base",
        "//core/config:hostlist",
    ],
)

shk_library(
    name = "rendezvous",
    srcs = [
        "beacon.c",
        "beacon.h",
        "pmi.c",
        "pmi.h",
        "pmix.c",
        "pmix.h",
        "rendezvous.c",
    ],
    deps = [
        ":placement",
        ":process",
        ":ticket",
        "//core/base",
        "//core/base:library",
        "//core/config:quote",
        "//core/config:units",
    ],
)

shk_library(
    name = "stage",
    srcs = [
        "cargo.c",
        "courier.c",
        "stage.c",
    ],
    hdrs = [
        "cargo.h",
        "courier.h",
        "stage.h",
    ],
    deps = [
        ":command",
        ":placement",
        ":process",
        "//core/base",
    ],
)

# Depend on this one for all four public headers: placement, launch, identity and rendezvous.
shk_library(
    name = "launch",
    deps = [
        ":command",
        ":placement",
        ":process",
        ":rendezvous",
        ":ticket",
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
    ],
)
