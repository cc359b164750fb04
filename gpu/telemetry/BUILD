load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:gpu_and_above"])

shk_library(
    name = "telemetry",
    srcs = [
        "throttle.c",
        "xid.c",
    ] + select({
        "//third_party:with_cuda": [
            "health.c",
            "session.c",
            "session.h",
        ],
        "//conditions:default": ["without_cuda.c"],
    }),
    hdrs = [
        "nvml.h",
        "throttle.h",
        "xid.h",
    ],
    deps = ["//core/base"] + select({
        "//third_party:with_cuda": [
            "//core/base:library",
            "@cuda//:headers",
        ],
        "//conditions:default": [],
    }),
)

shk_test(
    name = "nvml_test",
    data = ["//gpu/mock/nvml:libnvidia-ml.so.1"],
    env = {"LD_LIBRARY_PATH": "gpu/mock/nvml"},
    deps = [":telemetry"],
)
