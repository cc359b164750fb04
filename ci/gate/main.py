"""The static analysis gate: exits 0 only if our C code was all analysed, and found clean."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ci.gate import analysis, database, guards
from ci.gate.database import Entry, GateError

ROOT = Path(__file__).resolve().parents[2]
PLANTED = Path("ci/gate/planted")
OUT = ROOT / "reports/codechecker"


def our_files(root: Path, within: Sequence[Path]) -> list[Path]:
    """Asks git and not Bazel, so that a file which the build forgot is noticed."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    listing = subprocess.check_output([*command, *within], cwd=root, text=True)
    paths = {Path(name) for name in listing.split("\0") if (root / name).is_file()}
    return sorted(path for path in paths if path.parent != PLANTED)


def analyse_tree(root: Path, files: Sequence[Path], states: int, out: Path) -> list[str]:
    sources = [path for path in files if path.suffix == ".c"]
    if not sources:
        raise GateError("there is no C file to analyse")
    print(f"analysing {len(sources)} C file(s) in {root}", flush=True)
    entries = database.from_bazel(root, sources)
    return analysis.analyse(entries, [root / source for source in sources], states, out)


def analyse_base(commit: str, within: Sequence[Path], states: int) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve() / "base"
        git = ["git", "-C", str(ROOT), "worktree"]
        subprocess.run([*git, "add", "--quiet", "--detach", root, commit], check=True)
        try:
            complaints = analyse_tree(root, our_files(root, within), states, OUT / "base")
        finally:
            database.bazel(root, "clean", "--expunge")
            subprocess.run([*git, "remove", "--force", root], check=True)
    for complaint in complaints:
        print(f"note: at {commit}: {complaint}")
    return OUT / "base"


def prove_the_gate(states: int) -> list[str]:
    """Sends known bugs through the same analysis."""
    folder = ROOT / PLANTED
    sources = sorted(folder.glob("*.c"))
    compiler = database.compiler(ROOT)
    entries = [
        Entry(directory=str(folder), file=path.name, arguments=[compiler, "-c", path.name])
        for path in sources
    ]
    complaints = analysis.analyse(entries, sources, states, OUT / "planted")
    found = analysis.findings(OUT / "planted", ROOT)
    return complaints + guards.missed_plants(found.text if found.any else "")


def run(within: Sequence[Path], base: str | None, states: int) -> list[str]:
    shutil.rmtree(OUT, ignore_errors=True)
    files = our_files(ROOT, within)
    reports = OUT / "analysis"
    complaints = analyse_tree(ROOT, files, states, reports)
    for path in files:
        if path.suffix in (".c", ".h"):
            complaints += guards.suppressions(path, (ROOT / path).read_text())
        elif path.suffix == ".cu":
            print(f"note: {path} is CUDA, which CodeChecker cannot analyse")
    if not within:
        complaints += prove_the_gate(states)
        analysis.export(reports, ROOT, OUT)
    if base:
        found = analysis.new_findings(analyse_base(base, within, states), reports)
    else:
        found = analysis.findings(reports, ROOT)
    if found.any:
        print(found.text)
        complaints.append("the findings above must be fixed, or suppressed with a reason")
    return complaints


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/codechecker", description=__doc__)
    parser.add_argument(
        "paths",
        nargs="*",
        type=lambda name: Path(name).resolve(),
        metavar="PATH",
        help="analyse only these files and folders, without the self-test, HTML and SARIF",
    )
    parser.add_argument("--base", metavar="COMMIT", help="report only what is new since COMMIT")
    parser.add_argument("--deep", action="store_true", help="follow many more paths; much slower")
    options = parser.parse_args()
    for path in options.paths:
        if not path.exists() or not path.is_relative_to(ROOT):
            parser.error(f"{path} is not in {ROOT}")
    within = [path.relative_to(ROOT) for path in options.paths]
    states = analysis.DEEP_STATES if options.deep else analysis.QUICK_STATES
    try:
        complaints = run(within, options.base, states)
    except (GateError, subprocess.CalledProcessError) as error:
        complaints = [str(error)]
    for complaint in complaints:
        print(f"ci/codechecker: {complaint}")
    print(f"ci/codechecker: {'FAILED' if complaints else 'clean'}")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
