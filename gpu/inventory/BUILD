load("//ci:rules.bzl", "shk_library", "shk_test", "shk_test_library")

package(default_visibility = ["//:gpu_and_above"])

shk_library(
    name = "sysfs",
    deps = ["//core/base"],
)

shk_library(
    name = "quota",
    deps = [
        ":sysfs",
        "//core/base",
    ],
)

shk_library(
    name = "affinity",
    deps = [
        ":quota",
        ":sysfs",
        "//core/base",
        "@libraries//:hwloc",
    ],
)

shk_test_library(
    name = "test_tree",
    hdrs = ["test_tree.h"],
)

shk_test(
    name = "affinity_test",
    linkopts = ["-pthread"],
    deps = [
        ":affinity",
        ":quota",
        ":test_tree",
    ],
)
