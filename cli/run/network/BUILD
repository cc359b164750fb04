load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:cli_and_above"])

shk_library(
    name = "network",
    srcs = [
        "busy_gpus.c",
        "carrier.c",
        "gpu_findings.c",
        "network.c",
        "opening.c",
        "parts.h",
        "pinning.c",
        "rails.c",
    ],
    deps = [
        "//cli/run",
        "//cli/run:retest",
        "//cli/run:roster",
        "//core/config:units",
        "//gpu:description",
        "//gpu/checks:messages",
        "//transport:rail_match",
    ],
)
