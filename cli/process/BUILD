load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "process",
    linkopts = ["-pthread"],
    deps = ["//core/base"],
)

shk_library(
    name = "words",
    deps = ["//core/base"],
)
