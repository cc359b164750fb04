load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "settings",
    srcs = [
        "arguments.c",
        "commands.c",
        "grammar.c",
        "help.c",
        "options.c",
        "request.h",
        "setters.c",
        "settings.c",
        "variables.c",
    ],
    hdrs = [
        "grammar.h",
        "setters.h",
        "settings.h",
    ],
    deps = [
        "//core/base",
        "//core/config:hostfile",
        "//core/config:hostlist",
        "//core/config:items",
        "//core/config:quote",
        "//core/config:suggest",
        "//core/config:textfile",
        "//core/config:topology",
        "//core/config:units",
    ],
)

shk_test(
    name = "settings_test",
    data = ["//docs:options.md"],
    deps = [
        ":settings",
        "//core/config:hostfile",
        "//core/config:units",
    ],
)
