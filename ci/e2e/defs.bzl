"""End-to-end tests: the real binary, real launchers and the virtual cluster, driven by pytest."""

def shk_e2e_test(name, data = [], size = "large", tags = [], watch = True, **kwargs):
    """Runs NAME.py with the fixtures of conftest.py. `--test_arg=-kWORD` picks some of its tests.

    Args:
      name: the test, and its file without ".py".
      data: further files that it reads.
      size: as for any test.
      tags: as for any test.
      watch: False runs with `--watch 0`, which saves up to 3 s a rail in each run between nodes.
        It is for files that are not about finding faults of the network.
      **kwargs: for sh_test.
    """
    native.sh_test(
        name = name,
        srcs = ["//ci:pytest.sh"],
        args = ["-rsfE", "--durations=5", "$(rootpath %s.py)" % name],
        data = [name + ".py", "//ci/e2e:harness", "//cli:shakedown"] + data,
        env = {} if watch else {"SHAKEDOWN_WATCH": "0"},
        env_inherit = ["SHK_REQUIRE_ALL"],
        size = size,
        # A sandbox cannot make network namespaces.
        tags = ["e2e", "no-sandbox"] + tags,
        **kwargs
    )
