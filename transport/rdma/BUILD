load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:transport_and_above"])

shk_library(
    name = "rails",
    srcs = [
        "rails.c",
        "rules.c",
        "rules.h",
        "survey.c",
        "survey.h",
    ],
    deps = [
        "//core/base",
        "//gpu/inventory:probe",
        "//gpu/inventory:rdma_ports",
        "//transport:interface",
        "//transport:ip",
    ],
)
