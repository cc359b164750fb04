"""Counts the test cases of Bazel runs, from their --build_event_json_file.

A case that ran in several configurations counts once, and passes only if it passed in all.
A skipped case fails: CI provides everything that the tests need.
"""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

# A case's name, and what went wrong with it, if anything did.
type Outcome = tuple[str, str | None]


def _trouble(case: ElementTree.Element) -> str | None:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return None


def _target_outcomes(label: str, status: str, reports: list[Path]) -> list[Outcome]:
    outcomes = [
        (f"{label} {case.get('classname', '')}.{case.get('name')}", _trouble(case))
        for report in reports
        for case in ElementTree.parse(report).iter("testcase")
    ]
    # Where a script runs GoogleTest programs, the report is one case, with their output.
    if any("[  SKIPPED ]" in report.read_text() for report in reports):
        outcomes.append((label, "skipped"))
    # A sanitizer or a timeout can fail a program whose cases all passed.
    if status != "PASSED" and not any(trouble for _, trouble in outcomes):
        outcomes.append((label, status.lower()))
    return outcomes or [(label, "ran no test")]


def outcomes(events: Path) -> Iterator[Outcome]:
    for line in events.read_text().splitlines():
        event = json.loads(line)
        if "testResult" in event:
            reports = [
                Path(unquote(urlparse(output["uri"]).path))
                for output in event["testResult"].get("testActionOutput", [])
                if output["name"] == "test.xml"
            ]
            label = event["id"]["testResult"]["label"]
            yield from _target_outcomes(label, event["testResult"]["status"], reports)


def troubles(runs: Iterable[Path]) -> dict[str, str | None]:
    """What went wrong with each case, and in which run."""
    found: dict[str, str | None] = {}
    for run in runs:
        for name, trouble in outcomes(run):
            found[name] = found.get(name) or (trouble and f"{trouble} in {run.stem}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path, metavar="EVENTS.json")
    parser.add_argument("--stages-passed", type=int, default=0, help="added to the count")
    parser.add_argument("--stages-failed", type=int, default=0, help="added to the count")
    options = parser.parse_args()
    cases = troubles(options.runs)
    bad = sorted(f"{name}: {trouble}" for name, trouble in cases.items() if trouble)
    failed = len(bad) + options.stages_failed
    passed = len(cases) - len(bad) + options.stages_passed
    print(*bad, f"{passed} passed, {failed} failed", sep="\n")
    return 1 if failed or (options.runs and not cases) else 0


if __name__ == "__main__":
    sys.exit(main())
