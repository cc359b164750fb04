"""usage: report_bench.py SHAKEDOWN

Times `shakedown report` on large generated files, each with one slow node that it must find.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

Pairs = Iterator[tuple[int, int]]

SLOW = 1000
HEADER = "src,dst,rail,bytes,latency_us,bandwidth_GBps,status,latency_min_us,latency_p99_us\n"


def sampled(nodes: int, rounds: int) -> Pairs:
    order = list(range(nodes))
    for _ in range(rounds):
        random.shuffle(order)
        yield from zip(order[::2], order[1::2], strict=True)


def all_pairs(nodes: int) -> Pairs:
    return ((a, b) for a in range(nodes) for b in range(a + 1, nodes))


def figures(centre: float, digits: int) -> list[str]:
    """Formatting each figure afresh would take longer than the runs themselves."""
    return [f"{random.gauss(centre, centre * 0.02):.{digits}f}" for _ in range(4096)]


def write(path: Path, pairs: Pairs, four_rows: bool) -> None:
    latencies, rates, slow_rates = figures(1.8, 3), figures(48, 6), figures(24, 6)
    names = [f"node{node:05}" for node in range(16384)]
    bits = random.getrandbits
    with open(path, "w") as out:
        out.write(HEADER if four_rows else "src,dst,latency_us,bandwidth_GBps\n")
        for a, b in pairs:
            rate = slow_rates if SLOW in (a, b) else rates
            there, back = f"{names[a]},{names[b]}", f"{names[b]},{names[a]}"
            if four_rows:
                out.write(
                    f"{there},mlx5_0,512,{latencies[bits(12)]},,ok,1.700,2.100\n"
                    f"{there},mlx5_0,1024,{latencies[bits(12)]},,ok,1.700,2.100\n"
                    f"{there},mlx5_0,4194304,,{rate[bits(12)]},ok,,\n"
                    f"{back},mlx5_0,4194304,,{rate[bits(12)]},ok,,\n"
                )
            else:
                out.write(f"{there},{latencies[bits(12)]},{rate[bits(12)]}\n")


def measure(title: str, command: list[str], path: Path) -> None:
    start = time.monotonic()
    with subprocess.Popen([*command, path, "--json"], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    wall = time.monotonic() - start
    subjects = [finding["subjects"] for finding in json.loads(output)["findings"]]
    if subjects != [[f"node{SLOW:05}"]]:
        sys.exit(f"{title}: found {subjects}")
    print(
        f"{title:52} {path.stat().st_size / 1e6:4.0f} MB file {wall:6.2f} s wall"
        f" {usage.ru_utime + usage.ru_stime:6.2f} s CPU {usage.ru_maxrss * 1024 / 1e6:4.0f} MB",
        flush=True,
    )


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    random.seed(1)
    cases = [
        ("16 rounds of 16,384 nodes, 4 rows a pair", sampled(16384, 16), True),
        ("all pairs of 2,048 nodes, 1 row a pair", all_pairs(2048), False),
        ("all pairs of 2,048 nodes, 4 rows a pair", all_pairs(2048), True),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path, tree = Path(folder, "pairs.csv"), Path(folder, "topology.conf")
        tree.write_text(
            "".join(
                f"SwitchName=leaf{i} Nodes=node[{32 * i:05}-{32 * i + 31:05}]\n" for i in range(512)
            )
            + "SwitchName=spine Switches=leaf[0-511]\n"
        )
        for title, pairs, four_rows in cases:
            write(path, pairs, four_rows)
            measure(title, [sys.argv[1], "report"], path)
            measure(title + ", topology", [sys.argv[1], "report", "--topology", str(tree)], path)


if __name__ == "__main__":
    main()
