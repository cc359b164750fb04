import json

import pytest

from ci.tally import tally


def run(folder, name, status, *bodies):
    cases = "".join(
        f'<testcase classname="T" name="{index}">{body}</testcase>'
        for index, body in enumerate(bodies)
    )
    report = folder / f"{name}.xml"
    report.write_text(f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
    result = {"status": status, "testActionOutput": [{"name": "test.xml", "uri": report.as_uri()}]}
    events = folder / f"{name}.json"
    events.write_text(json.dumps({"id": {"testResult": {"label": "//t"}}, "testResult": result}))
    return events


@pytest.mark.parametrize(
    ("status", "bodies", "expected"),
    [
        ("PASSED", ["", ""], {"//t T.0": None, "//t T.1": None}),
        ("FAILED", ["", "<failure/>"], {"//t T.0": None, "//t T.1": "failed in gcc"}),
        ("PASSED", ["<skipped/>"], {"//t T.0": "skipped in gcc"}),
        ("FAILED", [""], {"//t T.0": None, "//t": "failed in gcc"}),
        ("PASSED", ["[  SKIPPED ] A.B"], {"//t T.0": None, "//t": "skipped in gcc"}),
        ("TIMEOUT", [], {"//t": "timeout in gcc"}),
        ("PASSED", [], {"//t": "ran no test in gcc"}),
    ],
)
def test_one_run(tmp_path, status, bodies, expected):
    assert tally.troubles([run(tmp_path, "gcc", status, *bodies)]) == expected


def test_a_case_counts_once_and_must_pass_everywhere(tmp_path):
    runs = [run(tmp_path, "asan", "FAILED", "<error/>", ""), run(tmp_path, "gcc", "PASSED", "", "")]
    assert tally.troubles(runs) == {"//t T.0": "failed in asan", "//t T.1": None}
