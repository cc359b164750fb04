load("//ci:python.bzl", "shk_python_test")

shk_python_test(
    name = "gate_test",
    data = [
        "database.py",
        "guards.py",
    ],
)
