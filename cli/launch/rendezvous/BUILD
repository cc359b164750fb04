load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "rendezvous",
    srcs = [
        "beacon.c",
        "beacon.h",
        "pmi.c",
        "pmi.h",
        "pmix.c",
        "pmix.h",
        "pmix_abi.h",
        "rendezvous.c",
    ],
    deps = [
        "//cli/launch:placement",
        "//cli/launch:ticket",
        "//cli/process",
        "//core/base",
        "//core/base:descriptor_table",
        "//core/base:library",
        "//core/config:quote",
        "//core/config:units",
    ],
)
