load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "rendezvous",
    srcs = [
        "pmi.c",
        "pmi.h",
        "pmix.c",
        "pmix.h",
        "pmix_abi.h",
        "rendezvous.c",
        "shared_file.c",
        "shared_file.h",
    ],
    deps = [
        "//cli:allocate",
        "//cli/launch:launch_env",
        "//cli/launch:placement",
        "//cli/process",
        "//core/base",
        "//core/base:descriptor_table",
        "//core/base:library",
        "//core/config:quote",
        "//core/config:units",
    ],
)
