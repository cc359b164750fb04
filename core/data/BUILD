load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "element",
    deps = ["//core/base"],
)
