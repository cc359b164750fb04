load("//ci:rules.bzl", "shk_library")
load("//third_party:flags.bzl", "bool_flag")

bool_flag(
    name = "libfuzzer",
    build_setting_default = False,
)

config_setting(
    name = "with_libfuzzer",
    flag_values = {":libfuzzer": "true"},
)

shk_library(
    name = "engine",
    testonly = True,
    srcs = select({
        ":with_libfuzzer": [],
        "//conditions:default": ["replay.c"],
    }),
    hdrs = ["fuzz.h"],
    linkopts = select({
        ":with_libfuzzer": ["-fsanitize=fuzzer"],
        "//conditions:default": [],
    }),
    visibility = ["//fuzz:__pkg__"],
    deps = [
        "//core/base",
        "@libraries//:cxx_runtime",
    ],
)

cc_library(
    name = "import",
    testonly = True,
    hdrs = ["import.h"],
    visibility = ["//fuzz:__pkg__"],
    deps = [
        ":engine",
        "//core/import",
        "//core/report:formats",
        "//core/report/html",
    ],
)
