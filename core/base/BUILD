load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "base",
    srcs = [
        "array.c",
        "clock.c",
        "environment.c",
        "status.c",
        "text.c",
    ],
    hdrs = [
        "api.h",
        "array.h",
        "clock.h",
        "environment.h",
        "limits.h",
        "random.h",
        "status.h",
        "text.h",
    ],
)

shk_test(
    name = "base_test",
    deps = [":base"],
)

shk_library(
    name = "wire",
    deps = [":base"],
)

shk_test(
    name = "wire_test",
    deps = [":wire"],
)
