"""Fuzz targets."""

load("//ci:rules.bzl", "C_FLAGS", "TEST_FLAGS")

def shk_fuzzer(name, deps, **kwargs):
    """Declares the test NAME_fuzzer, from NAME_fuzzer.cc (or .c) and the inputs in corpus/NAME.

    It replays the corpus, with either compiler. Under --config=fuzz it is a libFuzzer program.

    Args:
      name: what is fuzzed, without "_fuzzer".
      deps: the libraries under test.
      **kwargs: for cc_test.
    """
    c_source = native.glob([name + "_fuzzer.c"], allow_empty = True)
    native.cc_test(
        name = name + "_fuzzer",
        srcs = c_source or [name + "_fuzzer.cc"],
        args = ["-runs=0", "%s/corpus/%s" % (native.package_name(), name)],
        copts = C_FLAGS if c_source else TEST_FLAGS,
        data = native.glob(["corpus/%s/*" % name], allow_empty = True),
        size = "small",
        tags = ["fuzzer"],
        deps = deps + ["//fuzz/support:engine"],
        **kwargs
    )
