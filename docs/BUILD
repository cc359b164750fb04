# For the tests that keep these pages true.
exports_files(glob(["*.md"]))

filegroup(
    name = "docs",
    srcs = glob(
        ["**"],
        exclude = ["BUILD"],
    ),
    visibility = ["//:__pkg__"],
)
