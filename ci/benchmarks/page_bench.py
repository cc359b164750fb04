"""usage: python3 -m ci.benchmarks.page_bench SHAKEDOWN [FOLDER]

Times how long report.html takes to write, and to open in headless Chromium, for large generated
runs. Each has 8 rails, 8 GPUs a node, a slow node and a bad link. The pages stay in FOLDER. Needs
root, to keep Chromium off the network.
"""

import importlib
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ci.benchmarks.report_bench import HEADER, SLOW, Pairs, all_pairs, figures, sampled

RAILS = 8
BAD_LINK = (300, 1500)
# The time since the page was asked for, once a frame has been drawn.
DRAWN = "new Promise((r) => requestAnimationFrame(() => setTimeout(() => r(performance.now()))))"


def rows(names: list[str], rail: str, pairs: Pairs) -> Iterator[str]:
    latencies, rates, slow_rates = figures(1.8, 3), figures(48, 6), figures(24, 6)
    bits = random.getrandbits
    for a, b in pairs:
        rate = slow_rates if SLOW in (a, b) or (a, b) == BAD_LINK else rates
        there, back = f"{names[a]},{names[b]},{rail}", f"{names[b]},{names[a]},{rail}"
        yield (
            f"{there},512,{latencies[bits(12)]},,ok,,\n{there},1024,{latencies[bits(12)]},,ok,,\n"
            f"{there},,,{rate[bits(12)]},ok,,\n{back},,,{rate[bits(12)]},ok,,\n"
        )


def save_run(folder: Path, nodes: int, first_rail: Pairs) -> None:
    """A map's size does not depend on how full it is, so the other rails are sampled."""
    names = [f"node{node:05}" for node in range(nodes)]
    rails = [f"mlx5_{rail}" for rail in range(RAILS)]
    finding = {"kind": "node", "fault": "slow", "subjects": [names[SLOW]], "message": "is slow"}
    result = {
        "schema": 1,
        "verdict": "fail",
        "hosts": names,
        "checks": [{"name": "pingpong", "status": "fail"}],
        "findings": [finding],
        "switches": [
            {"rail": rail, "name": f"leaf{i // 32}", "nodes": f"node[{i:05}-{i + 31:05}]"}
            for rail in rails
            for i in range(0, nodes, 32)
        ],
        "devices": [
            {"host": name, "device": gpu, "backend": "cuda", "check": "gemm", "metric": metric}
            | {"value": random.gauss(5e4, 500), "unit": "GFLOP/s"}
            for name in names
            for gpu in range(8)
            for metric in ("fp32", "fp16")
        ],
    }
    (folder / "result.json").write_text(json.dumps(result))
    with open(folder / "pairs.csv", "w") as out:
        out.write(HEADER)
        for rail in rails:
            out.writelines(rows(names, rail, first_rail if rail == rails[0] else sampled(nodes, 2)))


def measure(title: str, run: Path, out: Path) -> None:
    start = time.monotonic()
    subprocess.run([sys.argv[1], "report", run, "--out", out], stdout=subprocess.PIPE, check=False)
    wall = time.monotonic() - start
    page = out.resolve() / "report.html"
    browser = importlib.import_module("ci.e2e.browser").Browser(run)  # it has no types
    times = []
    browser.call("Performance.enable", timeDomain="threadTicks")
    for _ in range(5):
        browser.open(page)
        times.append(browser.evaluate(DRAWN) / 1e3)
    metrics = browser.call("Performance.getMetrics")["metrics"]
    (work,) = (metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
    browser.close()
    if browser.problems:
        sys.exit(f"{title}: {browser.problems}")
    print(
        f"{title:28} report {wall:5.1f} s, page {page.stat().st_size / 1e6:4.1f} MB, opens in"
        f" {times[0]:.2f} s at first, {statistics.median(times):.2f} s as a rule"
        f" ({work:.2f} s of CPU in its main thread)",
        flush=True,
    )


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    random.seed(1)
    for title, nodes, pairs in [
        ("all pairs of 2,048 nodes", 2048, all_pairs(2048)),
        ("16 rounds of 16,384 nodes", 16384, sampled(16384, 16)),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            save_run(Path(folder), nodes, pairs)
            measure(title, Path(folder), Path((sys.argv[2:] or [folder])[0], str(nodes)))


if __name__ == "__main__":
    main()
