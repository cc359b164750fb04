load("//ci:rules.bzl", "TEST_FLAGS", "shk_library")

package(default_visibility = ["//:transport_and_above"])

# The types and their codecs, for code that opens no transport.
shk_library(
    name = "interface",
    srcs = ["codecs.c"],
    hdrs = ["transport.h"],
    deps = [
        "//core/base",
        "//core/base:wire",
    ],
)

shk_library(
    name = "backend",
    srcs = [],
    visibility = ["//transport:__subpackages__"],
    deps = [":interface"],
)

shk_library(
    name = "transport",
    srcs = [
        "endpoint.c",
        "endpoint.h",
        "perform.c",
        "transfer.c",
        "transport.c",
    ],
    hdrs = [
        "perform.h",
        "transport.h",
    ],
    deps = [
        ":backend",
        ":interface",
        "//core/base",
        "//transport/fabric",
        "//transport/fabric:shm_files",
        "//transport/mpi:backend",
    ],
)

shk_library(
    name = "rail_match",
    deps = [":interface"],
)

cc_binary(
    name = "conformance",
    testonly = True,
    srcs = ["conformance.cc"],
    copts = TEST_FLAGS,
    deps = [
        ":transport",
        "//core/base",
        "@libraries//:gtest_main",
    ],
)

[
    sh_test(
        name = "conformance_%s_test" % name,
        size = "small",
        srcs = ["conformance_test.sh"],
        args = ["$(rootpath :conformance)"] + arguments + ["$(rootpath %s)" % file for file in files],
        data = files + [
            ":conformance",
            "//:bundled_libraries",
        ],
    )
    for name, arguments, files in [
        (
            "tcp",
            ["fabric tcp lo"],
            ["@libfabric//:prefix.txt"],
        ),
        (
            "shm",
            ["fabric shm shm"],
            ["@libfabric//:prefix.txt"],
        ),
        (
            "openmpi",
            ["mpi"],
            ["@openmpi//:prefix.txt"],
        ),
        (
            "mpich",
            ["mpi"],
            ["@mpich//:prefix.txt"],
        ),
        (
            "intel_mpi",
            ["mpi"],
            ["@intel_mpi//:prefix.txt"],
        ),
    ]
]
