load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "steps",
    deps = ["//transport:interface"],
)

shk_library(
    name = "coll_steps",
    deps = [
        "//transport:interface",
        "//transport/checks/coll:request",
    ],
)

shk_library(
    name = "device_messages",
    deps = ["//gpu/checks:messages"],
)

shk_library(
    name = "rank",
    srcs = [
        "coll_step.c",
        "coll_step_data.c",
        "coll_step_data.h",
        "device_steps.c",
        "inventory_step.c",
        "network_steps.c",
        "pingpong_step.c",
        "rank.c",
        "suite_steps.c",
        "worker.c",
        "worker.h",
    ],
    hdrs = [
        "rank.h",
        "suite_steps.h",
    ],
    deps = [
        ":coll_steps",
        ":device_messages",
        ":steps",
        "//cli:console",
        "//cli/suite:busy",
        "//cli/suite:plan_variables",
        "//cli/suite:runner",
        "//core/config:units",
        "//core/report:outfile",
        "//gpu/inventory:affinity",
        "//gpu/inventory:probe",
        "//gpu/inventory:sysfs",
        "//gpu/runner",
        "//transport",
        "//transport/checks/coll:driver",
        "//transport/checks/pingpong",
        "//transport/collectives:builtin",
        "//transport/collectives:communicator",
        "//transport/control:client",
        "//transport/control:sockets",
        "//transport/mpi:communicator",
        "//transport/nccl:communicator",
    ],
)
