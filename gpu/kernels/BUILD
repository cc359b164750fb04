load("//ci:rules.bzl", "shk_library")
load(":fatbin.bzl", "fatbin")

package(default_visibility = ["//:gpu_and_above"])

shk_library(
    name = "work",
    srcs = [],
    hdrs = [
        "formulas.h",
        "work.h",
    ],
    deps = ["//core/base"],
)

cc_library(
    name = "source",
    testonly = True,
    textual_hdrs = ["kernels.cu"],
    deps = [":work"],
)

fatbin(
    name = "kernels",
    src = "kernels.cu",
    tags = ["manual"],
    deps = [":work"],
)

genrule(
    name = "fatbin_assembly",
    outs = ["fatbin.s"],
    cmd = """{
        printf '%s\\n' '.section .note.GNU-stack,"",@progbits' '.section .rodata' '.balign 16' \\
          '.globl shk_fatbin' '.hidden shk_fatbin' 'shk_fatbin:'
        od -An -v -tx8 $(location :kernels) | sed 's/ /,0x/g; s/^,/.quad /'
    } >$@""",
    tags = ["manual"],
    # As a tool it is compiled once, whichever compiler and sanitizers the rest is built with.
    tools = [":kernels"],
)

cc_library(
    name = "fatbin",
    srcs = ["fatbin.s"],
    hdrs = ["fatbin.h"],
    copts = ["-Wno-unused-command-line-argument"],
    linkstatic = True,
    tags = ["manual"],
    deps = ["//core/base"],
)
