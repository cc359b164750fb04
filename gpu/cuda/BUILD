load("//ci:rules.bzl", "shk_library")

shk_library(
    name = "backend",
    srcs = select({
        "//third_party:with_cuda": [
            "backend.c",
            "blas.c",
            "blas.h",
            "driver.c",
            "driver.h",
            "list.c",
            "list.h",
        ],
        "//conditions:default": ["absent.c"],
    }),
    hdrs = [],
    visibility = ["//gpu:__pkg__"],
    deps = ["//gpu:backend"] + select({
        "//third_party:with_cuda": [
            "//core/base",
            "//core/base:library",
            "//gpu/kernels:fatbin",
            "@cuda//:headers",
        ],
        "//conditions:default": [],
    }),
)
