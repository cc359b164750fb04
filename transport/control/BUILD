load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:transport_and_above"])

shk_library(
    name = "message",
    deps = ["//core/base:wire"],
)

shk_library(
    name = "channel",
    deps = [
        ":message",
        "@libsodium",
    ],
)

shk_library(
    name = "token",
    deps = [
        "//core/base",
        "@libsodium",
    ],
)

shk_library(
    name = "handshake",
    deps = [
        ":channel",
        ":token",
        "@libsodium",
    ],
)

shk_library(
    name = "contact",
    deps = [
        ":message",
        ":token",
    ],
)

shk_library(
    name = "sockets",
    deps = ["//core/base"],
)

shk_library(
    name = "addresses",
    deps = [
        ":contact",
        ":sockets",
        "//gpu/node:sysfs",
        "//transport:interface",
    ],
)

shk_library(
    name = "server",
    deps = [
        ":contact",
        ":handshake",
        ":sockets",
    ],
)

shk_library(
    name = "connect",
    deps = [
        ":addresses",
        ":contact",
        ":handshake",
        ":sockets",
    ],
)

shk_library(
    name = "client",
    linkopts = ["-pthread"],
    deps = [
        ":connect",
        "//core/base:descriptor_table",
    ],
)

shk_test(
    name = "control_test",
    tags = ["threads"],
    deps = [
        ":client",
        ":server",
    ],
)

shk_test(
    name = "addresses_test",
    deps = [":addresses"],
)
