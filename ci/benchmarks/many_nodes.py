"""Contests on shaped links. shakedown picks its own libfabric here, as it does for a user."""

import itertools
import math
import shlex
import time
from collections.abc import Iterator
from functools import partial

from ci.benchmarks import parse, peers
from ci.benchmarks.contest import (
    LEAST_RUNS,
    Cluster,
    Contest,
    Contestants,
    Failure,
    Figures,
    Line,
    Source,
    at_least,
    under,
    within,
)
from ci.benchmarks.lab import HEAD, SYSTEM_PATH, VCLUSTER, Lab, with_env
from ci.benchmarks.two_ranks import COLLECTIVES, pingpong_figures

LINK_MBITS = 400
LAUNCHED_NODES = 16
SPEEDUPS = {LAUNCHED_NODES: 30, 64: 100}
LONG_TIMEOUT = 400


def hosts(nodes: int) -> list[str]:
    return ["--hosts", f"node[01-{nodes:02}]"]


def our_pairs(lab: Lab, nodes: int, env: dict[str, str]) -> Figures:
    start = time.monotonic()
    via = [*HEAD, *with_env(env)]
    (rail,) = lab.shakedown(via, "pingpong", *hosts(nodes), timeout=LONG_TIMEOUT)["pingpong"]
    seconds = time.monotonic() - start
    if rail["pairs_measured"] != math.comb(nodes, 2):
        raise Failure(f"it measured only {rail['pairs_measured']} pairs")
    return {"seconds": seconds}


def launch_each(lab: Lab, pairs: Iterator[tuple[int, int]], count: int) -> Figures:
    """Launches the next so many pairs, and scales their time to all the pairs of each size."""
    ssh = f"/run/vcluster/{lab.name}/bin/ssh"
    mpiexec = [*peers.intel_mpiexec("tcp", "fab0"), "-bootstrap", "ssh", "-bootstrap-exec", ssh]
    script = " && ".join(
        f"{shlex.join(mpiexec)} -iface mgmt -ppn 1 -hosts node{a:02},node{b:02}"
        " IMB-MPI1 PingPong -msglog 9:10"
        for a, b in itertools.islice(pairs, count)
    )
    start = time.monotonic()
    output = lab.run([*HEAD, "sh", "-c", script], LONG_TIMEOUT)
    each = (time.monotonic() - start) / count
    launches = output.split("# Benchmarking PingPong")[1:]
    if len(launches) != count:
        raise Failure(f"{len(launches)} of {count} launches printed a table")
    for launch in launches:
        parse.imb_row(launch, 1024)
    return {f"{nodes} nodes": each * math.comb(nodes, 2) for nodes in SPEEDUPS}


def all_pairs(lab: Lab) -> Iterator[Contest]:
    pairs = list(itertools.combinations(range(1, LAUNCHED_NODES + 1), 2))
    count = math.ceil(len(pairs) / max(lab.runs, LEAST_RUNS))
    peer = f"an IMB launch a pair, scaled from {count} a run"
    libraries = {
        "the peer's libfabric": peers.libfabric_env("intel-mpi", "tcp", "fab0"),
        "the system's libfabric": {},
    }
    field = {
        f"{nodes} on {library}": partial(our_pairs, lab, nodes, env)
        for library, env in libraries.items()
        for nodes in SPEEDUPS
    }
    field[peer] = partial(launch_each, lab, itertools.cycle(pairs), count)
    lines = [
        Line(
            f"All pairs of {nodes} nodes on {library}, launch to verdict; times sooner",
            "s",
            Source(f"{nodes} on {library}", "seconds"),
            [Source(peer, f"{nodes} nodes")],
            at_least(speedup),
            speedup=True,
        )
        for library in libraries
        for nodes, speedup in SPEEDUPS.items()
    ]
    yield Contest(Cluster(max(SPEEDUPS)), field, lines)


def shaped_bandwidth(lab: Lab) -> Iterator[Contest]:
    ours, peer = Source("ours", "bandwidth"), Source("a TCP stream of 2 s", "bandwidth")
    field = {
        ours.contestant: lambda: pingpong_figures(lab.shakedown(HEAD, "pingpong", *hosts(2))),
        peer.contestant: lambda: peers.tcp_stream(lab),
    }
    for mbits in (100, 400, 2000):
        line = Line(f"Bandwidth at {mbits:,} Mbit/s", "MB/s", ours, [peer], within(0.03))
        yield Contest(Cluster(2, f"{mbits}mbit"), field, [line])


def our_bus_bandwidth(lab: Lab, name: str, nodes: int) -> Figures:
    """By the slowest rank's clock: with one iteration, a root that is done early would flatter."""
    options = ["-b", "32M", "-e", "32M", "-n", "1", "-a", "3"]
    (row,) = lab.shakedown(HEAD, "coll", name, *hosts(nodes), *options)["collectives"]
    return {"rate": row["busbw_GBps"] * 1e3}


def shaped_collectives(nodes: int, lab: Lab) -> Iterator[Contest]:
    ours, link = Source("ours", "rate"), Source("the link rate", "rate")
    for name in COLLECTIVES:
        field: Contestants = {
            ours.contestant: partial(our_bus_bandwidth, lab, name, nodes),
            link.contestant: lambda: {"rate": LINK_MBITS / 8},
        }
        what = f"{name} of 32 MiB on {nodes} nodes, bus bandwidth"
        line = Line(what, "MB/s", ours, [link], at_least(0.9))
        yield Contest(Cluster(nodes, f"{LINK_MBITS}mbit"), field, [line])


def our_check(lab: Lab, cluster: Cluster | None) -> Figures:
    via, where = (HEAD, hosts(cluster.nodes)) if cluster else ([], ["--local"])
    start = time.monotonic()
    lab.shakedown(via, "check", *where)
    return {"seconds": time.monotonic() - start}


def check(lab: Lab) -> Iterator[Contest]:
    for where, cluster, limit in (("this machine", None, 5), ("16 nodes", Cluster(16), 15)):
        line = Line(f"`check` on {where}", "s", Source("ours", "seconds"), [], under(limit, "s"))
        yield Contest(cluster, {"ours": partial(our_check, lab, cluster)}, [line])


def our_memory(lab: Lab, nodes: int) -> Figures:
    """An `ssh` of our own runs each rank under GNU time, which has the kernel's peak for it."""
    peaks = lab.scratch / "peaks"
    peaks.write_text("")
    ssh = lab.scratch / "ssh"
    timed = ["/usr/bin/time", "-a", "-o", str(peaks), "-f", "%M", VCLUSTER, "ssh"]
    ssh.write_text(f'#!/bin/sh\nexec {shlex.join(timed)} "$@"\n')
    ssh.chmod(0o755)
    via = [*HEAD, *with_env({"PATH": f"{lab.scratch}:{SYSTEM_PATH}"})]
    lab.shakedown(via, "pingpong", *hosts(nodes), timeout=LONG_TIMEOUT)
    return {"peak": parse.peak_megabytes(peaks.read_text(), nodes)}


def memory(lab: Lab) -> Iterator[Contest]:
    for nodes in (8, 80):
        what = f"Peak memory of the largest rank in `pingpong`, {nodes} nodes"
        line = Line(what, "MB", Source("ours", "peak"), [], under(64, "MB"))
        yield Contest(Cluster(nodes), {"ours": partial(our_memory, lab, nodes)}, [line], once=True)
