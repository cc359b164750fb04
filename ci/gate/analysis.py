"""Runs CodeChecker."""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ci.gate import guards
from ci.gate.database import Entry, GateError

CHECKERS = Path(__file__).with_name("checkers.txt")
CPPCHECK_MACROS = Path(__file__).with_name("cppcheck_macros.h")
FOUND_SOMETHING = 2

# How many states clangsa may explore from one function. Its time grows in step with this.
QUICK_STATES = 15_000
DEEP_STATES = 225_000


@dataclass(frozen=True)
class Findings:
    text: str
    any: bool


def _codechecker(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["CodeChecker", *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def _findings(*arguments: str | Path) -> Findings:
    done = _codechecker(*arguments)
    if done.returncode not in (0, FOUND_SOMETHING):
        raise GateError(f"CodeChecker {arguments[0]} failed:\n{done.stdout}")
    lines = done.stdout.partition("----====")[0].splitlines()  # Tables of statistics follow.
    text = "\n".join(line for line in lines if line and not line.startswith(("[INFO", "Found ")))
    return Findings(text, done.returncode == FOUND_SOMETHING)


def _checker_options() -> list[str]:
    return [line for line in CHECKERS.read_text().splitlines() if line and line[0] != "#"]


def analyse(database: list[Entry], sources: Sequence[Path], states: int, out: Path) -> list[str]:
    """Analyses `sources` into the new folder `out`, and returns the guards' complaints."""
    out.mkdir(parents=True)
    commands = out / "compile_commands.json"
    commands.write_text(json.dumps(database, indent=1))
    cppcheck_options = out / "cppcheck_options.txt"
    cppcheck_options.write_text(shlex.quote(f"--include={CPPCHECK_MACROS}"))
    done = _codechecker(
        *("analyze", str(commands), f"--output={out}", f"--jobs={len(os.sched_getaffinity(0))}"),
        *("--analyzers", *guards.ANALYZERS, "--ctu", "--ctu-ast-mode=load-from-pch"),
        f"--analyzer-config=clangsa:max-nodes={states}",
        # By default clangsa hides the dereference of a NULL that a called function returned.
        "--analyzer-config=clangsa:suppress-null-return-paths=false",
        f"--analyzer-config=cppcheck:cc-verbatim-args-file={cppcheck_options}",
        *_checker_options(),
        "--file",
        *sources,
    )
    (out / "analysis.log").write_text(done.stdout)
    shutil.rmtree(out / "ctu-dir", ignore_errors=True)  # Syntax trees: large, and of no more use.
    complaints = guards.logged_errors(done.stdout) + guards.coverage(out, sources)
    if done.returncode != 0:
        complaints.append(f"CodeChecker analyze exited {done.returncode}; see {out}/analysis.log")
    return complaints


def findings(reports: Path, root: Path) -> Findings:
    return _findings("parse", reports, "--trim-path-prefix", root)


def new_findings(base: Path, reports: Path) -> Findings:
    return _findings("cmd", "diff", "--new", "--basename", base, "--newname", reports)


def export(reports: Path, root: Path, out: Path) -> None:
    """Writes html/ and findings.sarif, for code review."""
    sarif = out / "findings.sarif"
    _findings("parse", reports, "--trim-path-prefix", root, "-e", "html", "-o", out / "html")
    _findings("parse", reports, "-e", "sarif", "-o", sarif)
    # SARIF's paths stay absolute whatever the options, and review tools want them relative.
    sarif.write_text(sarif.read_text().replace(f"file://{root}/", ""))
