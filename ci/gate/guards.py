"""The ways in which CodeChecker exits 0 without having checked. Each guard returns complaints."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

ANALYZERS = ("clangsa", "clang-tidy", "cppcheck")

# What each analyzer must find in ci/gate/planted. The first two show only across files.
PLANTED = (
    "core.DivideZero",
    "core.NullDereference",
    "cert-err34-c",
    "cppcheck-arrayIndexOutOfBounds",
)

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*(?:\n[ \t]*//[^\n]*)*", re.DOTALL)
_SUPPRESSION = re.compile(r"codechecker_\w+")
_CHECKERS_AND_REASON = re.compile(r"[\s/*]*\[([^\]]*)\](.*)", re.DOTALL)
# These hide a finding from CodeChecker, and so from its reports and from review.
_BYPASS = re.compile(r"NOLINT|cppcheck-suppress|__clang_analyzer__|clang::suppress|\(\(suppress")


def coverage(reports: Path, sources: Iterable[Path]) -> list[str]:
    """Every analyzer must have finished every source."""
    expected = {source.resolve() for source in sources}
    if not expected:
        return ["there is no C file to analyse"]
    metadata = reports / "metadata.json"
    if not metadata.is_file():
        return ["nothing was analysed"]
    ran = json.loads(metadata.read_text())["tools"][0]["analyzers"]
    complaints = []
    for analyzer in ANALYZERS:
        statistics = ran.get(analyzer, {}).get("analyzer_statistics")
        if statistics is None:
            complaints.append(f"{analyzer} did not run")
            continue
        if statistics["failed"]:
            complaints.append(f"{analyzer} failed on {statistics['failed']} file(s)")
        analysed = {Path(name).resolve() for name in statistics["successful_sources"]}
        complaints += [
            f"{path}: not analysed by {analyzer}" for path in sorted(expected - analysed)
        ]
    return complaints


def logged_errors(log: str) -> list[str]:
    """A failure to collect cross-file data is only logged."""
    return [line for line in log.splitlines() if "[ERROR" in line]


def missed_plants(findings: str) -> list[str]:
    return [f"the planted {name} was missed" for name in PLANTED if f"[{name}]" not in findings]


def _suppression_fault(text: str) -> str | None:
    parts = _CHECKERS_AND_REASON.match(text)
    checkers = re.findall(r"[\w.+-]+", parts[1]) if parts else []
    if not parts or not checkers or "all" in checkers:
        return "a suppression must name its checkers"
    if len(re.findall(r"\w+", parts[2])) < 3:
        return "a suppression must give its reason, in a sentence"
    return None


def suppressions(path: Path, text: str) -> list[str]:
    """A suppression names its checkers, gives its reason, and is one that CodeChecker sees."""
    faults = [
        (found.start(), f"use a codechecker_ comment, not {found[0]}")
        for found in _BYPASS.finditer(text)
    ]
    for comment in _COMMENT.finditer(text):
        for suppression in _SUPPRESSION.split(comment[0])[1:]:
            fault = _suppression_fault(suppression)
            if fault:
                faults.append((comment.start(), fault))
    return [f"{path}:{text.count('\n', 0, at) + 1}: {fault}" for at, fault in sorted(faults)]
