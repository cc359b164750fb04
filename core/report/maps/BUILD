load("//ci:rules.bzl", "shk_library")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "host_order",
    deps = [
        "//core/config:nameset",
        "//core/config:topology",
        "//core/model",
    ],
)

shk_library(
    name = "pair_maps",
    srcs = [
        "pair_maps.c",
        "pair_maps_builder.c",
    ],
    deps = [
        ":host_order",
        "//core/report:pair_sink",
    ],
)

shk_library(
    name = "heat_map",
    deps = [":pair_maps"],
)
