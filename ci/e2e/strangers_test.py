"""Files from a stranger: they cannot drive the terminal, offer a command, or block a run."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

RELEASED = Path(__file__).parent / "released"
ON_TERMINAL = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])"]
UNSAFE = "\x1b\x07\x08\x85\x9b\u061c\u200f\u2028\u202e\u2066\U000e0041"
FORMATS = [["--format", name] for name in ("text", "json", "junit", "prometheus")] + [["--brief"]]


def edited(name, tmp_path, edit):
    folder = shutil.copytree(RELEASED / name, tmp_path / "saved")
    result = json.loads((folder / "result.json").read_text())
    edit(result)
    (folder / "result.json").unlink()
    (folder / "result.json").write_text(json.dumps(result))
    return folder


def printed(outcome):
    """Both streams, which must be UTF-8."""
    return "".join((outcome.out.parent / s).read_bytes().decode() for s in ("stdout", "stderr"))


def spoil(result):
    result["findings"][0]["message"] += UNSAFE + "é"
    result["findings"][0]["evidence"] = {"key" + UNSAFE: UNSAFE}
    result["checks"][0]["summary"] += UNSAFE
    result["notes"].append(UNSAFE)
    result["pingpong"][0]["rail"] += UNSAFE


@pytest.mark.parametrize("form", FORMATS, ids=lambda form: form[-1])
def test_a_saved_file_prints_no_control_character(run, tmp_path, form):
    outcome = run(["report", edited("check", tmp_path, spoil), *form])
    assert outcome.code == 1
    assert not set(printed(outcome)) & set(UNSAFE)
    if "json" in form:
        assert json.loads(outcome.stdout)["pingpong"][0]["rail"].endswith(UNSAFE)
    if "text" in form:
        assert "é" in outcome.stdout


def test_names_and_a_tests_output_print_none(run, tmp_path):
    name = os.fsdecode(UNSAFE.encode() + b"\xff\x9b")
    for outcome in (
        run(["report", tmp_path / name]),
        run(["report", RELEASED / "check", "--out", tmp_path / name]),
        run(["suite", "--local", "--out", "none", "--", "sh", "-c", f"echo '{name}'; false"]),
    ):
        assert "?" in printed(outcome)
        assert not set(printed(outcome)) & set(UNSAFE)


def test_only_the_heat_map_has_colours(run, tmp_path):
    out = tmp_path / "\x1b[0m\x1b[31m"
    shown = run(["report", RELEASED / "check", "--out", out], {"TERM": "xterm"}, via=ON_TERMINAL)
    assert "\x1b[38;5;" in shown.stdout
    assert "/?[0m?[31m" in shown.stdout


@pytest.mark.parametrize(
    "retest",
    [
        "touch planted",
        "shakedown check; touch planted",
        "shakedown check --hosts $(touch planted)",
        'shakedown check --hosts "`touch planted`"',
        "shakedown check --hosts n1 >planted",
        "shakedown check\ntouch planted",
        "shakedown check --hosts 'planted",
        "shakedown check --planted",
        "shakedown planted",
        "LD_PRELOAD=planted shakedown check",
        "shakedown suite --local -- touch planted",
    ],
)
def test_a_retest_that_is_not_ours_is_shown_nowhere(run, tmp_path, retest):
    def plant(result):
        result["findings"][0]["retest"] = retest
        result["baseline"] = {"path": "old", "persisting": result["findings"]}

    folder = edited("check", tmp_path, plant)
    outcomes = [run(["report", folder, *form]) for form in FORMATS[:3]]
    outcomes.append(run(["report", RELEASED / "check", "--baseline", folder, "--json"]))
    for outcome in outcomes:
        assert outcome.code == 1
        assert "planted" not in outcome.stdout + (outcome.out / "report.html").read_text()
    assert "left out 2 saved retests" in outcomes[0].stdout


@pytest.mark.parametrize("name", ["check", "0.2.0/burn", "0.2.0/suite", "0.2.0/merge"])
def test_our_own_retests_are_shown(run, name):
    shown = run(["report", RELEASED / name]).stdout
    for finding in json.loads((RELEASED / name / "result.json").read_text())["findings"]:
        assert f"retest: {finding['retest']}\n" in shown


def test_a_pipe_with_no_other_end_or_a_device_blocks_nothing(start, tmp_path):
    pipe = tmp_path / "result.json"
    os.mkfifo(pipe)
    readers = ["report", "check --baseline", "check --hostfile", "check --topology", "suite"]
    runs = [start(f"{how} {path}") for how in readers for path in (pipe, "/dev/zero")]
    runs.append(start(["report", tmp_path]))
    for running in runs:
        outcome = running.wait()
        assert outcome.code == 2
        assert "gave up waiting" not in outcome.stderr
    assert f"{pipe}: is a pipe that nothing writes to" in outcome.stderr
    os.mkfifo(tmp_path / "rows")
    outcome = start(f"coll all_reduce --local --ranks 2 --result-csv {tmp_path}/rows").wait()
    assert outcome.code == 3
    assert f"cannot write {tmp_path}/rows" in outcome.stdout


def test_a_pipe_with_a_slow_writer_is_read(start):
    slowly = f"(sleep 3.5; cat {RELEASED}/check/result.json)"
    scripts = [
        f'"$@" <{slowly}',
        f'{slowly} | "$@" -',
        f'mkfifo pipe; {slowly} >pipe & "$@" pipe',
    ]
    for running in [start("report", via=["bash", "-c", script, "bash"]) for script in scripts]:
        assert running.wait().code == 1
