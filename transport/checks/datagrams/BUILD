load("//ci:rules.bzl", "shk_library")

shk_library(
    name = "datagrams",
    visibility = ["//:transport_and_above"],
    deps = [
        "//core/base",
        "//transport:interface",
        "//transport:ip",
    ],
)
