"""The rules that our own code is built with, so that its flags stand in one place."""

_WARNINGS = ["-Wall", "-Wextra", "-Werror"]

C_FLAGS = _WARNINGS + [
    "-std=c11",
    "-D_GNU_SOURCE",
    "-Wformat=2",
    "-Wmissing-prototypes",
    "-Wshadow",
    "-Wstrict-prototypes",
    "-Wvla",
]

# Optimising GoogleTest's templates would double the time of a build, for nothing.
# Tests fill C structs the way C does: by naming some fields.
TEST_FLAGS = _WARNINGS + ["-O0", "-Wno-missing-field-initializers"]

_GTEST_FLAGS = TEST_FLAGS + ["-include", "$(BINDIR)/ci/precompiled_gtest.h"]

def shk_library(name, srcs = None, hdrs = None, copts = [], **kwargs):
    """A C library; NAME.c and NAME.h unless told otherwise."""
    native.cc_library(
        name = name,
        srcs = [name + ".c"] if srcs == None else srcs,
        hdrs = [name + ".h"] if hdrs == None else hdrs,
        copts = C_FLAGS + copts,
        linkstatic = True,
        **kwargs
    )

def shk_binary(name, copts = [], **kwargs):
    """A C program or, with linkshared, a library to load at run time."""
    native.cc_binary(name = name, copts = C_FLAGS + copts, **kwargs)

def shk_test_library(name, deps = [], **kwargs):
    """C++ that several tests share."""
    native.cc_library(
        name = name,
        copts = _GTEST_FLAGS,
        linkstatic = True,
        testonly = True,
        deps = deps + ["//ci:precompiled_gtest", "@libraries//:gtest"],
        **kwargs
    )

def shk_test(name, srcs = None, deps = [], size = "small", **kwargs):
    """A GoogleTest program, all C++; NAME.cc unless told otherwise."""
    native.cc_test(
        name = name,
        srcs = [name + ".cc"] if srcs == None else srcs,
        copts = _GTEST_FLAGS,
        size = size,
        deps = deps + ["//ci:precompiled_gtest", "@libraries//:gtest_main"],
        **kwargs
    )

def _bundle(ctx):
    links = []
    for target in ctx.attr.libraries:
        library = target.files.to_list()[0]
        link = ctx.actions.declare_file("lib/shakedown/" + library.basename)
        ctx.actions.symlink(output = link, target_file = library)
        links.append(link)
    return DefaultInfo(files = depset(links), runfiles = ctx.runfiles(links))

shk_bundle = rule(
    doc = "Links libraries into lib/shakedown, where the binary looks for what a site lacks.",
    implementation = _bundle,
    attrs = {"libraries": attr.label_list(allow_files = True)},
)
