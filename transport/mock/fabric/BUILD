load("//ci:rules.bzl", "shk_binary")

shk_binary(
    name = "libfabric.so.1",
    testonly = True,
    srcs = [
        "domain.c",
        "endpoint.c",
        "library.c",
        "strict.h",
    ],
    linkopts = [
        "-ldl",
        "-Wl,-Bsymbolic,--version-script=$(location versions.lds)",
    ],
    linkshared = True,
    visibility = ["//:transport_and_above"],
    deps = [
        "versions.lds",
        "//core/base",
        "//gpu/mock:dma",
        "@libfabric_1_22//:headers",
    ],
)

shk_binary(
    name = "violate",
    testonly = True,
    srcs = ["violate.c"],
    deps = ["//transport/fabric:endpoint"],
)

sh_test(
    name = "strict_test",
    size = "small",
    srcs = ["strict_test.sh"],
    args = [
        "$(rootpath :violate)",
        "$(rootpath :libfabric.so.1)",
    ],
    data = [
        ":libfabric.so.1",
        ":violate",
        "//:bundled_libraries",
    ],
)

shk_binary(
    name = "gpu_violate",
    testonly = True,
    srcs = ["gpu_violate.c"],
    deps = [
        "//gpu:device",
        "//transport/fabric:endpoint",
    ],
)

sh_test(
    name = "strict_gpu_test",
    size = "small",
    srcs = ["strict_test.sh"],
    args = [
        "$(rootpath :gpu_violate)",
        "$(rootpath :libfabric.so.1)",
    ],
    data = [
        ":gpu_violate",
        ":libfabric.so.1",
        "//:bundled_libraries",
        "//gpu/mock/cuda",
    ],
)
