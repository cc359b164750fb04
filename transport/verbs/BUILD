load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//transport:__subpackages__"])

shk_library(
    name = "library",
    visibility = [
        "//cli/about:__pkg__",
        "//transport:__subpackages__",
    ],
    deps = [
        "//core/base",
        "//core/base:library",
        "@libfabric//:verbs_headers",
    ],
)

shk_library(
    name = "nic",
    deps = [
        ":library",
        "//transport/rdma:rails",
    ],
)

shk_library(
    name = "memory",
    deps = [
        ":nic",
        "//core/base",
        "//gpu:device",
        "//transport:backend",
    ],
)

shk_library(
    name = "backend",
    srcs = [
        "backend.c",
        "connect.c",
        "endpoint.h",
        "messages.c",
    ],
    deps = [
        ":memory",
        "//core/base",
        "//core/base:wire",
        "//gpu/node:sysfs",
        "//transport:backend",
    ],
)
