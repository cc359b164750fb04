"""Fixtures for the end-to-end tests. With SHK_REQUIRE_ALL=1, a test that would skip fails."""

import os
import signal
from pathlib import Path

import pytest
from cluster import Cluster, why_unavailable
from mpi import NAMES, Mpi
from runner import Runner, adopt_orphans, kill_descendants

RUNFILES = Path(os.environ["TEST_SRCDIR"])
WORKSPACE = RUNFILES / os.environ["TEST_WORKSPACE"]


def pytest_configure(config):
    config.addinivalue_line("markers", "weekly: too long for every push; SHK_WEEKLY=1 runs it")
    adopt_orphans()
    # Bazel ends a test with SIGTERM; fixtures must still be torn down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def keep_this_shard(config, items):
    """Splits a file that has a `shard_count`. With -k, the first shard takes all."""
    if "TEST_TOTAL_SHARDS" not in os.environ:
        return
    Path(os.environ["TEST_SHARD_STATUS_FILE"]).touch()
    index, count = int(os.environ["TEST_SHARD_INDEX"]), int(os.environ["TEST_TOTAL_SHARDS"])
    if not config.option.keyword:
        items[:] = items[index::count]
    elif index > 0:
        pytest.exit("the first shard runs the chosen tests", returncode=0)


def pytest_collection_modifyitems(config, items):
    if os.environ.get("SHK_WEEKLY") != "1":
        weekly = [item for item in items if item.get_closest_marker("weekly")]
        config.hook.pytest_deselected(items=weekly)
        items[:] = [item for item in items if item not in weekly]
    keep_this_shard(config, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("SHK_REQUIRE_ALL") == "1":
        report.outcome = "failed"
        report.longrepr = f"SHK_REQUIRE_ALL=1 allows no skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def binary():
    return (WORKSPACE / "cli/shakedown").resolve(strict=True)


@pytest.fixture(scope="session")
def prefix():
    """prefix(NAME) is the folder of a pinned repository: "libfabric_1_22", "openmpi"..."""
    return lambda name: Path((RUNFILES / name / "prefix.txt").read_text().strip())


@pytest.fixture(params=NAMES)
def mpi(request, prefix):
    """Each MPI in turn. For some: parametrize("mpi", ["openmpi"], indirect=True)."""
    return Mpi(request.param, prefix(request.param))


@pytest.fixture
def runner(binary, tmp_path):
    yield Runner(binary, tmp_path)
    kill_descendants()


@pytest.fixture
def run(runner):
    """run(args, env=None, timeout=60, via=(), out=True) gives an Outcome."""
    return runner.run


@pytest.fixture
def start(runner):
    """As run(), but in the background: its wait(timeout) gives the Outcome."""
    return runner.start


@pytest.fixture(scope="session")
def standing_clusters():
    if reason := why_unavailable():
        pytest.skip(reason)
    standing = {}
    yield standing
    for cluster in standing.values():
        cluster.call("down")


@pytest.fixture
def clusters(standing_clusters):
    """clusters(nodes, ...) is a healthy cluster of that shape, built on first use."""

    def of_shape(nodes, switches=1, rails=1, rate="400mbit", paths=0):
        shape = (nodes, "--switches", switches, "--rails", rails, "--rate", rate, "--paths", paths)
        if shape not in standing_clusters:
            name = f"e2e{os.getpid()}x{len(standing_clusters)}"
            standing_clusters[shape] = Cluster(WORKSPACE / "ci/vcluster", name, nodes)
            standing_clusters[shape].call("up", *shape)
        return standing_clusters[shape]

    yield of_shape
    for cluster in standing_clusters.values():
        cluster.heal()


@pytest.fixture
def cluster(clusters):
    """Eight nodes on two switches, with one rail of 400 Mbit/s."""
    return clusters(8, switches=2)
