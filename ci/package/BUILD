# What makes //:dist. Its tests are ci/e2e/package_test.py.

load("//ci:rules.bzl", "shk_binary")

package(default_visibility = [
    "//:__pkg__",
    "//ci:__subpackages__",
])

filegroup(
    name = "tooling",
    srcs = glob(["*.py"]),
)

config_setting(
    name = "sanitized",
    values = {"custom_malloc": "//ci/sanitizer:hooks"},
)

shk_binary(
    name = "libshk-no-efa.so",
    srcs = ["no_efa.c"],
    linkopts = ["-Wl,-soname,libshk-no-efa.so,--version-script=$(location no_efa.lds)"],
    linkshared = True,
    deps = ["no_efa.lds"],
)

shk_binary(
    name = "print_grammar",
    srcs = ["print_grammar.c"],
    deps = [
        "//cli:console",
        "//cli/settings",
        "//transport/collectives:collective",
        "@libraries//:jansson",
    ],
)

genrule(
    name = "grammar",
    # Not as a tool, for which its libraries would be compiled a second time.
    srcs = [":print_grammar"],
    outs = ["grammar.json"],
    cmd = "$< >$@",
    tags = ["manual"],
)
