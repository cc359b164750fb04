load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:transport_and_above"])

shk_library(
    name = "rails",
    srcs = [],
    deps = ["//transport:interface"],
)
