load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:transport_and_above"])

shk_library(
    name = "rails",
    srcs = [
        "rails.c",
        "rules.c",
        "rules.h",
        "scan.c",
        "scan.h",
    ],
    deps = [
        "//core/base",
        "//gpu/node:pci",
        "//gpu/node:rdma_ports",
        "//transport:interface",
        "//transport:ip",
    ],
)

shk_test(
    name = "rails_test",
    deps = [
        ":rails",
        "//gpu/node:test_tree",
        "//transport:nic_summary",
        "//transport:rail_match",
    ],
)
