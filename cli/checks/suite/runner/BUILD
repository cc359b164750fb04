load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "plan",
    deps = [
        "//cli/process:words",
        "//cli/settings",
        "//core/base",
        "//core/config:shell",
    ],
)

shk_library(
    name = "plan_variables",
    deps = [
        ":plan",
        "//core/base",
        "//core/base:wire",
    ],
)

shk_library(
    name = "pattern",
    deps = [
        "//core/base",
        "//core/config:quote",
    ],
)

shk_library(
    name = "suite_file",
    deps = [
        ":pattern",
        ":plan",
        "//core/config:suggest",
        "//core/config:textfile",
        "//core/config:units",
    ],
)

shk_library(
    name = "sources",
    deps = [
        ":plan",
        ":suite_file",
    ],
)

shk_library(
    name = "junit",
    deps = [
        "//core/base",
        "//core/config:units",
        "@libraries//:expat",
    ],
)

shk_library(
    name = "accelerators",
    srcs = [
        "accelerators.c",
        "visible_devices.c",
    ],
    hdrs = [
        "accelerators.h",
        "visible_devices.h",
    ],
    deps = [
        "//cli/settings",
        "//core/base:wire",
        "//gpu/node:pci",
    ],
)

shk_library(
    name = "subreaper",
    deps = [
        "//cli/process",
        "//core/base",
        "//gpu/node:affinity",
    ],
)

shk_library(
    name = "events",
    deps = [
        ":accelerators",
        ":junit",
        ":plan",
    ],
)

shk_library(
    name = "test_output",
    deps = [
        ":events",
        ":pattern",
    ],
)

shk_library(
    name = "verdict",
    deps = [
        ":subreaper",
        ":test_output",
        "//core/config:units",
    ],
)

shk_library(
    name = "attempt",
    deps = [
        ":events",
        ":plan_variables",
        ":verdict",
        "//cli/launch:launch_env",
        "//core/config:shell",
        "//gpu/node:affinity",
    ],
)

shk_library(
    name = "busy",
    deps = [
        ":accelerators",
        "//gpu/runner",
    ],
)

shk_library(
    name = "runner",
    deps = [":attempt"],
)

shk_test(
    name = "suite_test",
    deps = [
        ":accelerators",
        ":junit",
        ":pattern",
        ":plan_variables",
        ":suite_file",
        "//gpu/node:test_tree",
    ],
)
