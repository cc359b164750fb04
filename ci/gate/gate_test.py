import json
from pathlib import Path

import pytest

from ci.gate import database, guards

SOURCES = [Path("/src/a.c"), Path("/src/b.c")]
FOLDERS = {"bazel-out": "/out", "external": "/ext"}


def statistics(sources=SOURCES, failed=0):
    return {"analyzer_statistics": {"failed": failed, "successful_sources": [*map(str, sources)]}}


@pytest.mark.parametrize(
    ("cppcheck", "complaints"),
    [
        (statistics(), []),
        (None, ["cppcheck did not run"]),
        ({"checkers": {}}, ["cppcheck did not run"]),
        (statistics(SOURCES[:1]), ["/src/b.c: not analysed by cppcheck"]),
        (statistics(failed=1), ["cppcheck failed on 1 file(s)"]),
    ],
)
def test_every_analyzer_must_finish_every_file(tmp_path, cppcheck, complaints):
    ran = {"clangsa": statistics(), "clang-tidy": statistics()}
    if cppcheck:
        ran["cppcheck"] = cppcheck
    (tmp_path / "metadata.json").write_text(json.dumps({"tools": [{"analyzers": ran}]}))
    assert guards.coverage(tmp_path, SOURCES) == complaints


def test_an_empty_analysis_fails(tmp_path):
    assert guards.coverage(tmp_path, SOURCES) == ["nothing was analysed"]
    assert guards.coverage(tmp_path, []) == ["there is no C file to analyse"]


def test_logged_errors_are_complaints():
    log = "[INFO 10:00] - Pre-analysis started.\n[ERROR 10:00] - Pre-analysis failed\n"
    assert guards.logged_errors(log) == ["[ERROR 10:00] - Pre-analysis failed"]


def test_each_planted_bug_must_be_found():
    found = [f"[HIGH] x.c:1:1: text [{name}]" for name in guards.PLANTED]
    assert guards.missed_plants("\n".join(found)) == []
    assert guards.missed_plants("\n".join(found[1:])) == ["the planted core.DivideZero was missed"]


@pytest.mark.parametrize(
    ("comment", "fault"),
    [
        ("// codechecker_intentional [a.B] it has one thread", None),
        ("/* codechecker_false_positive [a.B, c-d] it has one thread */", None),
        ("// codechecker_intentional [a.B]\n  // it has one thread", None),
        ("// codechecker_intentional [a.B]", "reason"),
        ("/* codechecker_intentional [a.B] */", "reason"),
        ("// codechecker_suppress [a.B] fine", "reason"),
        ("// codechecker_suppress [a]\n// codechecker_suppress [b] it has one thread", "reason"),
        ("// codechecker_intentional [all] it has one thread", "name its checkers"),
        ("// codechecker_intentional [a.B, all] it has one thread", "name its checkers"),
        ("// codechecker_intentional [] it has one thread", "name its checkers"),
        ("// codechecker_intentional it has one thread", "name its checkers"),
        ("// NOLINTNEXTLINE(cert-err33-c)", "not NOLINT"),
        ("#ifndef __clang_analyzer__", "not __clang_analyzer__"),
    ],
)
def test_suppressions(comment, fault):
    found = guards.suppressions(Path("x.c"), f"int a;\n{comment}\nint words = that + follow;\n")
    if fault is None:
        assert found == []
    else:
        (complaint,) = found
        assert complaint.startswith("x.c:2: ") and fault in complaint


def test_database_holds_each_of_our_c_files_once():
    sources = ["a.c", "a.c", "a_test.cc", "external/x/b.c", "bazel-out/bin/made.c"]
    entries = database.entries([["cc", "-c", name] for name in sources], Path("/src"), FOLDERS)
    assert [entry["file"] for entry in entries] == ["a.c"]


def test_database_works_outside_bazel():
    command = "cc -MD -MF a.d -iquote bazel-out/bin -isystem external/x -Werror -c a.c"
    (entry,) = database.entries([command.split()], Path("/src"), FOLDERS)
    assert " ".join(entry["arguments"]) == "cc -I /out/bin -isystem /ext/x -c a.c"


def test_an_action_without_a_source_is_an_error():
    with pytest.raises(database.GateError, match="no source"):
        database.entries([["cc", "@arguments"]], Path("/src"), FOLDERS)
