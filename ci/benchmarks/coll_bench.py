"""all_reduce's bus bandwidth on four virtual nodes, as a share of their links' rate.

usage: python3 ci/benchmarks/coll_bench.py [BINARY]

Needs what ci/vcluster needs, and an idle machine. Exits 1 under 85%.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
LINK_MBITS = 400
LEAST_SHARE = 0.85


def vcluster(*args: str) -> bytes:
    env = os.environ | {"VCLUSTER": f"bench{os.getpid()}"}
    return subprocess.check_output([ROOT / "ci/vcluster", *args], env=env, timeout=300)


def measure(binary: str) -> Any:
    try:
        vcluster("up", "4", "--rate", f"{LINK_MBITS}mbit")
        return json.loads(
            vcluster("head", binary, "coll", "all_reduce", "--hosts", "node[01-04]", "--json")
        )
    finally:
        vcluster("down")


def main() -> int:
    binary = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "bazel-bin/cli/shakedown"
    result = measure(str(binary.resolve()))
    (row,) = result["collectives"]
    print(f"all_reduce of {row['bytes']} bytes over {result['transport']['provider']}")
    shares = []
    for placement, figures in (("out of place", row), ("in place", row["in_place"])):
        rate = figures["busbw_GBps"] * 1e3
        shares.append(rate * 8 / LINK_MBITS)
        print(f"{placement:13} {rate:.1f} MB/s, {shares[-1]:.1%} of {LINK_MBITS} Mbit/s")
    return 0 if min(shares) >= LEAST_SHARE else 1


if __name__ == "__main__":
    sys.exit(main())
