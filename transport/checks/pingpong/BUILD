load("//ci:rules.bzl", "shk_library", "shk_test")

shk_library(
    name = "pingpong",
    srcs = [
        "codec.c",
        "latency.c",
        "latency.h",
        "pair_test.c",
        "pair_test.h",
        "pingpong.c",
        "stream.c",
        "stream.h",
    ],
    visibility = ["//:transport_and_above"],
    deps = [
        "//core/analysis:statistics",
        "//core/base",
        "//core/data:payload",
        "//transport",
    ],
)

shk_test(
    name = "pingpong_test",
    data = ["//:bundled_libraries"],
    env = {"SHAKEDOWN_LIB_DIR": "lib/shakedown"},
    deps = [":pingpong"],
)
