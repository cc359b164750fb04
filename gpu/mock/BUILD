load("//ci:rules.bzl", "shk_library")

package(
    default_testonly = True,
    default_visibility = ["//:gpu_and_above"],
)

shk_library(
    name = "scenario",
    deps = ["//core/base"],
)

shk_library(
    name = "dma",
    testonly = True,
    srcs = [],
    visibility = ["//:gpu_and_above"],
    deps = ["//core/base"],
)
