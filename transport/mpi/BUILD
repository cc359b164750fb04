load("//ci:rules.bzl", "shk_binary", "shk_library")

package(default_visibility = ["//transport:__subpackages__"])

shk_library(
    name = "plugin",
    srcs = [],
    deps = ["//transport:backend"],
)

# Not linked to libmpi: the site's own is loaded first, and gives the symbols.
[
    shk_binary(
        name = "libshakedown_%s.so" % abi,
        srcs = ["plugin.c"],
        linkshared = True,
        visibility = ["//:__pkg__"],
        deps = [
            ":plugin",
            "//core/base",
            "@%s//:headers" % abi,
        ],
    )
    for abi in [
        "mpich",
        "openmpi",
    ]
]

shk_library(
    name = "tags",
    deps = ["//core/base"],
)

shk_library(
    name = "locate",
    deps = [
        "//core/base",
        "//core/base:library",
    ],
)

shk_library(
    name = "loader",
    deps = [
        ":locate",
        ":plugin",
        "//core/base",
        "//core/base:library",
    ],
)

shk_library(
    name = "backend",
    deps = [
        ":loader",
        ":locate",
        ":tags",
        "//core/base",
        "//core/base:wire",
        "//transport:backend",
    ],
)
