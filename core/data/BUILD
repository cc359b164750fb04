load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "element",
    deps = ["//core/base"],
)

shk_library(
    name = "kernels",
    srcs = [
        "avx2_quotients.h",
        "avx2_vectors.h",
        "kernels.c",
        "kernels_avx2.c",
        "kernels_choice.c",
        "kernels_table.h",
    ],
    deps = [":element"],
)

shk_library(
    name = "pattern",
    srcs = [
        "generator.c",
        "generator.h",
        "pattern.c",
    ],
    deps = [
        ":element",
        ":kernels",
        "//core/base",
    ],
)

shk_test(
    name = "pattern_test",
    size = "medium",
    deps = [
        ":kernels",
        ":pattern",
    ],
)

shk_library(
    name = "payload",
    deps = ["//core/base"],
)

shk_test(
    name = "payload_test",
    deps = [":payload"],
)
