load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "quote",
    deps = ["//core/base"],
)

shk_library(
    name = "hostlist",
    srcs = [
        "hostlist.c",
        "hostlist_compress.c",
        "hostlist_expand.c",
    ],
    deps = [
        ":quote",
        "//core/base",
    ],
)
