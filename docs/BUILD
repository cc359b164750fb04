# For the tests that keep these pages true.
exports_files(glob(["*.md"]))
