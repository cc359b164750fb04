"""--out loses nothing: not what was there, not another run's files, and not a killed run's."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from runner import wait_until

RELEASED = Path(__file__).parent / "released"
MARK = "shakedown-unfinished"
PINGPONG = "pingpong --local --ranks 2"
CORRUPT = "pingpong --local --ranks 2 --inject corrupt:1"
QUEUE_PAIRS = "src,dst,rail,queue_pair,bandwidth_GBps\nnode01,node02,fab0,0,1.5\n"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def result_in(folder):
    return json.loads((folder / "result.json").read_text())


def earlier(folder):
    return sorted(folder.glob("earlier-runs/*"))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def suite(out, script):
    return ["suite", "--local", "--reruns", "0", "--out", out, "--", "sh", "-c", script]


def logs(folder):
    return [(folder / t["attempts"][0]["log"]).read_text() for t in result_in(folder)["tests"]]


@pytest.fixture
def old(tmp_path):
    """A failed run, in a folder whose name is also a pattern."""
    folder = shutil.copytree(RELEASED / "check", tmp_path / "o[l]d*", copy_function=shutil.copyfile)
    (folder / "queue_pairs.csv").write_text(QUEUE_PAIRS)
    return folder


def test_a_reused_folder_has_the_new_run_and_keeps_the_others_whole(run, old):
    saved = [contents(old)]
    assert run(suite(old, "echo first; false")).code == 1
    saved.append({k: v for k, v in contents(old).items() if not k.startswith("earlier-runs")})
    outcome = run(f"{PINGPONG} --out {old}")
    assert (outcome.code, result_in(old)["verdict"]) == (0, "pass")
    assert names(old) == ["earlier-runs", "pairs.csv", "report.html", "result.json"]
    assert sorted((contents(folder) for folder in earlier(old)), key=len) == saved
    assert f"is kept in {old}/earlier-runs/" in outcome.stderr
    assert run(["report", old]).result == result_in(old)
    assert [run(["report", folder]).code for folder in earlier(old)] == [1, 1]


def test_a_folder_of_runs_is_read_without_their_earlier_runs(run, old, tmp_path):
    runs = tmp_path / "runs"
    assert run(["report", RELEASED / "0.2.0/check", "--out", old]).code == 0
    shutil.copytree(old, runs / "reused")
    shutil.copytree(old / "earlier-runs", runs / "earlier-runs")
    assert [run(["report", folder]).code for folder in (runs, runs / "earlier-runs")] == [0, 1]


def test_the_users_files_stay_unless_they_are_in_the_way(run, tmp_path):
    folder = tmp_path / "project"
    staying = ["notes.txt", "bandwidth.csv", "tests/test_a.py", "tests/02-b/result.json"]
    moving = ["report.html", "pairs.csv/kept", "tests/01-a/report.html"]
    for name in staying + moving + ["../target"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    (folder / "result.json").symlink_to("../target")
    (folder / "tests/suite.ini").write_text("[a]\ncommand = true\n")
    inside = ["env", "--chdir", folder]
    assert run("suite tests/suite.ini --local --out .", via=inside).code == 0
    assert [(folder / name).read_text() for name in staying] == staying
    (kept,) = earlier(folder)
    assert contents(kept) == {name: name.encode() for name in moving} | {
        "result.json": b"../target"
    }
    assert (tmp_path / "target").read_text() == "../target"
    (tmp_path / "link").symlink_to(folder)
    assert run(["report", RELEASED / "check", "--out", tmp_path / "link"]).code == 1
    assert (folder / "bandwidth.csv").read_text().startswith("host,")
    assert b"bandwidth.csv" in contents(folder).values()
    assert names(folder / "tests") == ["02-b", "suite.ini", "test_a.py"]


@pytest.mark.parametrize("last", [0, 1])
def test_two_runs_at_once_both_keep_their_result(start, tmp_path, last):
    out, runs = tmp_path / "out", []
    for number in 0, 1:
        wait = f"until [ -e {tmp_path}/go{number} ]; do sleep 0.02; done"
        runs.append(start(suite(out, f"echo {number}; {wait}; exit {number}")))
        assert wait_until(lambda: len(list(out.rglob("attempt-1.log"))) == len(runs))
    shown = {}
    for number in 1 - last, last:
        (tmp_path / f"go{number}").touch()
        shown[number] = runs[number].wait()
        assert shown[number].code == number
    (other,) = earlier(out)
    assert (logs(out), logs(other)) == ([f"{last}\n"], [f"{1 - last}\n"])
    assert f"results: {out if last == 1 else other}\n" in shown[1].stdout
    assert not list(out.rglob(MARK))


def test_a_run_that_never_began_changes_nothing(run, old, tmp_path):
    before = contents(old)
    (tmp_path / "bad").write_text("nonsense\n")
    assert run(["report", tmp_path / "bad", "--out", old]).code == 2
    unreachable = "--launcher ssh --hosts 127.0.0.2,127.0.0.3 --control-address 127.0.0.1"
    assert run(f"pingpong {unreachable} --out {old}").code == 2
    assert (contents(old), names(old)) == (before, sorted(before))


def test_a_run_that_is_killed_while_it_starts_leaves_no_earlier_pass(run, start, tmp_path):
    out = run(PINGPONG).out
    before = contents(out)
    (tmp_path / "ssh").write_text(f"#!/bin/sh\ntouch {tmp_path}/called; exec sleep 60\n")
    (tmp_path / "ssh").chmod(0o755)
    running = start(
        f"pingpong --launcher ssh --hosts 127.0.0.2,127.0.0.3 --out {out}",
        {"PATH": f"{tmp_path}:/usr/bin:/bin"},
    )
    assert wait_until((tmp_path / "called").exists)
    running.process.kill()
    running.wait()
    assert (result_in(out)["verdict"], run(["report", out]).code) == ("incomplete", 3)
    assert run(f"{PINGPONG} --out {out}").code == 0
    first, killed = earlier(out)
    assert (contents(first), MARK in names(killed), MARK in names(out)) == (before, True, False)


def test_report_keeps_every_file_even_onto_its_input(run, old):
    before = contents(old)
    copy = run(["report", old / "result.json"]).out
    assert run(["report", old, "--out", old]).code == 1
    assert [contents(folder) for folder in earlier(old)] == [before]
    for name in "pairs.csv", "bandwidth.csv", "queue_pairs.csv":
        assert contents(copy)[name] == contents(old)[name] == before[name]
    both = run(["report", old, copy]).out
    assert (both / "queue_pairs.csv").read_text() == QUEUE_PAIRS + QUEUE_PAIRS.split("\n", 1)[1]
    named = run(["report", old / "result.json", old / "pairs.csv"]).out
    assert contents(named)["pairs.csv"] == before["pairs.csv"]


def pairs_of(prefix, rate):
    rows = (f"{prefix}{a},{prefix}{b},{rate if b == 3 else 12}" for b in range(4) for a in range(b))
    return "src,dst,bandwidth_GBps\n" + "\n".join(rows) + "\n"


@pytest.mark.parametrize("operand", ["logs", "logs/a.csv"])
def test_a_result_beside_its_inputs_hides_no_later_file(run, tmp_path, operand):
    folder = tmp_path / "all/logs"
    folder.mkdir(parents=True)
    (folder / "a.csv").write_text(pairs_of("a", 12))
    save = ["report", folder.parent / operand, "--out", folder]
    assert run([*save, "--expect", "nodes=5"]).code == run(["report", folder]).code == 1
    assert run(save).code == run(["report", folder / "result.json", "--out", folder]).code == 0
    (folder / "b.csv").write_text(pairs_of("b", 3))
    for again in [folder], [folder.parent]:
        assert run(["report", *again]).result["faulty"] == ["b3"]
    assert run(["report", folder, "--out", folder]).code == 1
    (folder / "b.csv").write_text(pairs_of("b", 12))
    assert (run(["report", folder]).code, run(["report", folder / "result.json"]).code) == (0, 1)


def test_a_run_that_was_merged_with_files_beside_it_still_counts(run, old):
    (old / "a.csv").write_text(pairs_of("a", 12))
    assert run(["report", old, old / "a.csv", "--out", old]).code == 1
    (old / "b.csv").write_text(pairs_of("b", 3))
    assert run(["report", old]).result["faulty"] == ["b3", "node03"]


def test_another_tools_pairs_hide_no_file_beside_them(run, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/pairs.csv").write_text(pairs_of("a", 12))
    (tmp_path / "logs/more.csv").write_text(pairs_of("b", 3))
    assert run(["report", tmp_path / "logs"]).result["faulty"] == ["b3"]


def test_runs_of_one_minute_keep_their_data_files_apart(start, tmp_path):
    sweep = "coll broadcast --local --ranks 2 -b 16 -e 32 -f 2 -n 1"
    runs = [start(f"{sweep} --data-csv {tmp_path}/data") for _ in range(2)]
    assert [running.wait().code for running in runs] == [0, 0]
    outputs = (tmp_path / "data").glob("*_output_1_*.csv")
    assert [len(file.read_text().split()) for file in outputs] == [4 + 8] * 2


def test_a_merge_keeps_the_logs_of_each_suite(run, tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    run(suite(a, "echo a"))
    run(suite(b, "echo b; false"))
    assert contents(run(["report", a]).out / "tests") == contents(a / "tests")
    both = run(["report", a, b]).out
    assert logs(both) == ["a\n", "b\n"]
    again = run(["report", b, both]).out
    assert (logs(again), len(names(again / "tests"))) == (["b\n", "a\n"], 2)


def test_a_folder_with_only_its_pairs_is_no_pass(run, tmp_path):
    folder = tmp_path / "left"
    folder.mkdir()
    shutil.copyfile(RELEASED / "0.2.0/check/pairs.csv", folder / "pairs.csv")
    assert run(["report", folder / "pairs.csv"]).code == 0
    with open(folder / "pairs.csv", "a") as pairs:
        pairs.write("node01,nod")
    outcome = run(["report", folder])
    assert (outcome.code, outcome.result["healthy"]) == (3, [])
    assert "pairs.csv" not in outcome.stdout
    assert len(outcome.result["untested"]) == 4


def limited(kib):
    return ["bash", "-c", f'ulimit -f {kib}; exec "$@" >/dev/null', "bash"]


def test_a_result_that_could_not_all_be_saved_is_no_pass(run):
    outcome = run(["report", RELEASED / "0.2.0/coll"], via=limited(16))
    assert (outcome.code, outcome.result["verdict"]) == (3, "pass")
    assert "report.html: File too large" in outcome.stderr
    assert (
        run(["report", outcome.out]).code == run(["report", outcome.out / "result.json"]).code == 3
    )


@pytest.mark.parametrize(("kib", "faulty"), [(8, ["node03"]), (1, None)])
def test_a_fail_stays_known_with_no_room_for_the_result(run, kib, faulty):
    outcome = run(["report", RELEASED / "check"], via=limited(kib))
    assert (outcome.code, outcome.result) == (1, None)
    again = run(["report", outcome.out])
    assert again.code == 1
    if faulty:
        assert again.result["faulty"] == faulty
    else:
        assert "failed, and had no room to save why" in again.stdout


def test_a_full_disk(run, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", disk]).returncode != 0:
        pytest.skip("cannot mount")
    try:
        for command, code in (PINGPONG, 3), (CORRUPT, 1):
            (disk / "out").mkdir()
            (disk / "out/result.json").write_text("the last one")
            (disk / "filler").write_bytes(bytes(8192))
            outcome = run(f"{command} --out {disk}/out")
            assert (outcome.code, run(["report", disk / "out"]).code) == (code, code)
            assert "No space left" in outcome.stderr
            assert contents(earlier(disk / "out")[0]) == {"result.json": b"the last one"}
            assert not list(disk.rglob(".*"))
            shutil.rmtree(disk / "out")
    finally:
        subprocess.run(["umount", disk], check=True)


def kill_when(running, name, text, count=1):
    path = running.folder / "out" / name
    assert wait_until(lambda: path.exists() and path.read_text().count(text) >= count)
    os.kill(running.process.pid, signal.SIGKILL)
    outcome = running.wait()
    assert outcome.code == -signal.SIGKILL
    return outcome.out


@pytest.mark.parametrize(("drill", "code"), [("", 3), ("--inject corrupt:2", 1)])
def test_a_run_killed_during_pingpong_is_judged_by_its_pairs(run, start, drill, code):
    running = start(f"pingpong --local --ranks 5 --serial {drill}")
    out = kill_when(running, "pairs.csv", ",corrupt," if drill else ",ok,", 2)
    assert "pingpong" not in result_in(out)
    outcome = run(["report", out])
    assert (outcome.code, outcome.result["healthy"]) == (code, [])
    assert [f["fault"] for f in outcome.result["findings"]] == ["corrupt"] * bool(drill)
    assert outcome.result["pingpong"][0]["bandwidth_GBps"] > 0


def test_a_run_killed_after_pingpong_keeps_its_pairs_and_findings(run, start):
    running = start("check --local --ranks 3 --inject corrupt:2")
    out = kill_when(running, "result.json", "pairs_planned")
    assert len({tuple(row.split(",")[:2]) for row in (out / "pairs.csv").read_text().split()}) == 7
    outcome = run(["report", out])
    assert (outcome.code, outcome.result["healthy"]) == (1, [])
    assert outcome.result["findings"] == result_in(out)["findings"]
    assert len(outcome.result["pingpong"]) == 1


def test_a_long_sweep_is_saved_as_it_goes(run, start):
    running = start("coll all_reduce --local --ranks 2 -b 1M -e 2M -i 1K -n 200")
    outcome = run(["report", kill_when(running, "result.json", '"busbw_GBps"')])
    assert (outcome.code, outcome.result["collectives"][0]["bytes"]) == (3, 1 << 20)


def test_a_killed_suite_keeps_the_tests_that_ended(run, start, tmp_path):
    (tmp_path / "s.ini").write_text("[a]\ncommand = echo a; false\n[b]\ncommand = echo b; sleep 60")
    running = start(f"suite {tmp_path}/s.ini --local --reruns 0")
    outcome = run(["report", kill_when(running, "tests/02-b/attempt-1.log", "b")])
    assert (outcome.code, logs(outcome.out)) == (1, ["a\n"])
    assert (outcome.out / "tests/02-b/attempt-1.log").read_text() == "b\n"
