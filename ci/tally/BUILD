load("//ci:python.bzl", "shk_python_test")

shk_python_test(
    name = "tally_test",
    data = ["tally.py"],
)
