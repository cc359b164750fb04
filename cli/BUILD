load("//ci:rules.bzl", "shk_binary", "shk_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "console",
    hdrs = [
        "console.h",
        "exit_status.h",
        "version.h",
    ],
    deps = ["//core/base"],
)

shk_binary(
    name = "shakedown",
    srcs = ["main.c"],
    data = ["//:bundled_libraries"],
    deps = [
        ":console",
        "//cli/commands",
        "//cli/run:assembly",
        "//gpu/runner",
    ],
)

alias(
    name = "cli",
    actual = ":shakedown",
)
