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
    name = "offender",
    testonly = True,
    srcs = ["offender.c"],
    deps = ["//transport/fabric:endpoint"],
)

sh_test(
    name = "strict_test",
    size = "small",
    srcs = ["strict_test.sh"],
    args = [
        "$(rootpath :offender)",
        "$(rootpath :libfabric.so.1)",
    ],
    data = [
        ":libfabric.so.1",
        ":offender",
        "//:bundled_libraries",
    ],
)

shk_binary(
    name = "gpu_offender",
    testonly = True,
    srcs = ["gpu_offender.c"],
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
        "$(rootpath :gpu_offender)",
        "$(rootpath :libfabric.so.1)",
    ],
    data = [
        ":gpu_offender",
        ":libfabric.so.1",
        "//:bundled_libraries",
        "//gpu/mock/cuda",
    ],
)
