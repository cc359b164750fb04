"""Other people's tests: real pytest and shell commands, on made-up trees for a node's /sys."""

import json
import os
import secrets
import signal
import socket
from pathlib import Path

import pytest
from runner import descendants, wait_until

WORKSPACE = Path(os.environ["TEST_SRCDIR"], os.environ["TEST_WORKSPACE"])
PYTEST_SUITE = """
import os, pathlib, pytest

def test_sees_four():
    assert os.environ["HIP_VISIBLE_DEVICES"] == "0,1,2,3"

def test_flaky():
    mark = pathlib.Path("tried")
    tried = mark.exists()
    mark.touch()
    assert tried, "the first try"

def test_broken():
    assert 1 + 1 == 3, "<b>sums</b> are off"

@pytest.mark.skip(reason="needs 8")
def test_big():
    pass
"""
SLEEPERS = "echo begun; trap '' TERM; setsid sleep 600 & sleep 601 & wait"


def amd_node(root, gpus):
    """Instinct GPUs, beside the graphics of a management chip."""
    cards = [("0x1a03", "0x030000")] + [("0x1002", "0x120000")] * gpus
    for slot, (vendor, class_code) in enumerate(cards):
        folder = root / f"sys/bus/pci/devices/0000:{slot + 1:02x}:00.0"
        folder.mkdir(parents=True)
        for name, text in {"vendor": vendor, "class": class_code, "device": "0x74a1"}.items():
            (folder / name).write_text(text + "\n")
    return {"SHAKEDOWN_SYSROOT": root}


def nvidia_node(root, gpus, fault):
    """As the doubles of NVIDIA's libraries play it."""
    for gpu in range(gpus):
        folder = root / f"sys/bus/pci/devices/0000:1{gpu}:00.0"
        folder.mkdir(parents=True)
        for name, text in {"vendor": "0x10de", "class": "0x030200", "device": "0x2330"}.items():
            (folder / name).write_text(text + "\n")
    return {
        "SHAKEDOWN_SYSROOT": root,
        "LD_LIBRARY_PATH": f"{WORKSPACE}/gpu/mock/cuda:{WORKSPACE}/gpu/mock/nvml",
        "SHK_DOUBLE_GPUS": gpus,
        "SHK_DOUBLE_FAULT": fault,
    }


@pytest.fixture
def node(tmp_path):
    return amd_node(tmp_path / "node", 6)


@pytest.fixture
def suite(tmp_path):
    """suite(TEXT, FLAG...) is the arguments that run that suite file."""

    def arguments(text, *flags):
        (tmp_path / "suite.ini").write_text(text)
        return ["suite", tmp_path / "suite.ini", *flags]

    return arguments


@pytest.fixture
def python(prefix):
    return prefix("python") / "bin/python"


@pytest.fixture
def cluster(clusters):
    return clusters(3)


def command(*words, flags=""):
    return ["suite", "--out", "out", *flags.split(), "--", *words]


def by_name(rows):
    return {row["name"]: row for row in rows}


def statuses(rows, key="name"):
    return {row[key]: row["status"] for row in rows}


def log(outcome, test, attempt=-1):
    return (outcome.out / test["attempts"][attempt]["log"]).read_text(errors="replace")


def sleepers():
    return [words for words in descendants().values() if words.startswith("sleep 60")]


def test_pytest_on_six_amd_gpus(run, node, suite, python, tmp_path):
    (tmp_path / "pmap_test.py").write_text(PYTEST_SUITE)
    pytest_command = f"{python} -B -m pytest -p no:cacheprovider {tmp_path}/pmap_test.py"
    outcome = run(
        suite(f"""
            [pmap]
            command = {pytest_command}
            [late]
            command = [ -e own.xml ] || rm tried; {pytest_command} -k flaky --junitxml=own.xml
            [none]
            command = {pytest_command} -k nothing
            """),
        node,
        timeout=180,
    )
    assert outcome.code == 1
    tests = by_name(outcome.result["tests"])
    assert statuses(tests.values()) == {"pmap": "fail", "late": "flaky", "none": "skipped"}
    assert statuses(tests["pmap"]["cases"]) == {
        "test_sees_four": "pass",
        "test_flaky": "flaky",
        "test_broken": "fail",
        "test_big": "skipped",
    }
    assert statuses(tests["late"]["cases"]) == {"test_flaky": "flaky"}
    assert [len(test["attempts"]) for test in tests.values()] == [4, 2, 1]
    assert "the first try" in by_name(tests["pmap"]["cases"])["test_flaky"]["message"]
    assert "2 failed" in log(outcome, tests["pmap"], 0)
    assert "1 failed" in log(outcome, tests["pmap"], 3)
    assert "HIP_VISIBLE_DEVICES=0,1,2,3" in outcome.stdout
    assert outcome.result["faulty"] == []

    folder = outcome.out / "tests/02-late"
    own = json.loads((folder / "result.json").read_text())
    assert own["verdict"] == "pass"
    assert (folder / own["tests"][0]["attempts"][1]["log"]).exists()
    merged = (outcome.out / "report.html").read_text()
    for name in ("pmap", "late", "none", "test_flaky", "test_broken"):
        assert name in merged
    assert "<b>sums" not in merged
    assert "test_flaky" in (folder / "report.html").read_text()
    assert run(["report", outcome.out]).result["tests"] == outcome.result["tests"]


def test_a_command_gets_its_words_as_they_are(run, tmp_path):
    (tmp_path / "empty").mkdir()
    script = 'printf "%s|" "$@" "${HIP_VISIBLE_DEVICES-}${CUDA_VISIBLE_DEVICES-}"; cat'
    outcome = run(
        command("sh", "-c", script, "sh", "$HOME; *", "", "--json", "a\nb"),
        {"SHAKEDOWN_SYSROOT": tmp_path / "empty"},
    )
    assert outcome.code == 0
    (test,) = outcome.result["tests"]
    assert log(outcome, test) == "$HOME; *||--json|a\nb||"
    assert "variable" not in test
    assert "no accelerator was found" in outcome.stdout


def test_what_counts_as_a_pass(run, node, suite):
    failure = "<testsuite><testcase name='x'><failure/></testcase></testsuite>"
    rows = {
        "quiet fault": ("echo 'GPU 0: FAULTY'\nfail = FAULTY", "fail"),
        "no word": ("echo\npass = ^PASSED", "fail"),
        "word": ("echo PASSED\npass = ^PASSED\nfail = FAULTY", "pass"),
        "word and crash": ("echo PASSED; kill -KILL $$\npass = ^PASSED", "fail"),
        "waived": ("echo Waiving test.; exit 2", "skipped"),
        "usage": ("echo usage; exit 2", "fail"),
        "five": ("exit 5", "fail"),
        "own skip": ("exit 5\nskip-status = 5", "skipped"),
        "quiet xml": (f'echo "{failure}" | tee old.xml >$XML_OUTPUT_FILE', "fail"),
        "stale xml": ("true\njunit = old.xml", "pass"),
        "torn xml": ("echo '<testsuite>' >$XML_OUTPUT_FILE", "pass"),
        "torn failure": (f'echo "{failure}<" >$XML_OUTPUT_FILE', "fail"),
        "too wide": ("true\ndevices = 8", "skipped"),
        "all": ("test $HIP_VISIBLE_DEVICES = 0,1,2,3,4,5\ndevices = all", "pass"),
        "numa": ("true\nnuma = 1000", "skipped"),
        "../<odd>": ("true", "pass"),
        "./ <odd": ("true", "pass"),
    }
    text = "".join(f"[{name}]\ncommand = {lines}\n" for name, (lines, _) in rows.items())
    outcome = run(suite(text, "--reruns", "0"), node)
    assert outcome.code == 1
    assert statuses(outcome.result["tests"]) == {name: row[1] for name, row in rows.items()}
    assert "torn xml: its cases could not all be read" in outcome.stdout
    folders = sorted(path.name for path in (outcome.out / "tests").iterdir())
    assert len(folders) == len(rows)
    assert folders[-2:] == ["16-odd", "17-odd"]


def test_a_folder_shares_a_pool_of_devices(run, node, tmp_path):
    """The first three can only end side by side, and a device that is lent twice fails."""
    folder = tmp_path / "samples"
    folder.mkdir()
    for number in range(7):
        (folder / f"sample {number}").write_text(
            "#!/bin/sh -e\nmkdir busy$HIP_VISIBLE_DEVICES; touch seen$HIP_VISIBLE_DEVICES\n"
            "until [ -e seen0 -a -e seen1 -a -e seen2 ]; do sleep 0.05; done\n"
            "rmdir busy$HIP_VISIBLE_DEVICES\n"
        )
        (folder / f"sample {number}").chmod(0o755)
    (folder / "notes.txt").write_text("no program")
    outcome = run(["suite", folder, "--devices", "1"], node | {"ROCR_VISIBLE_DEVICES": "3,4,5"})
    assert outcome.code == 0
    assert [test["status"] for test in outcome.result["tests"]] == ["pass"] * 7
    assert {test["devices"] for test in outcome.result["tests"]} == {"0", "1", "2"}


def test_hangs_and_floods_end(run, suite):
    outcome = run(
        suite(f"""
            reruns = 0
            [hang]
            command = {SLEEPERS}
            timeout = 0.5
            [leaves children]
            command = setsid sleep 600 & sleep 601 &
            [flood]
            command = head -c 40000000 /dev/zero; echo FAULTY at last
            fail = FAULTY
            """)
    )
    tests = outcome.result["tests"]
    assert [test["status"] for test in tests] == ["timeout", "pass", "fail"]
    flood = log(outcome, tests[2])
    assert len(flood) < 17 << 20
    assert "bytes are left out" in flood
    assert flood.endswith("FAULTY at last\n")
    assert tests[2]["attempts"][0]["output"] == "FAULTY at last\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_tests(start, suite, number):
    running = start(suite(f"[a]\ncommand = true\n[b]\ncommand = {SLEEPERS}\n[c]\ncommand = true"))
    output = running.folder / "out/tests/02-b/attempt-1.log"
    assert wait_until(lambda: len(sleepers()) == 2 and output.exists() and output.read_text())
    running.process.send_signal(number)
    outcome = running.wait()
    assert outcome.result["verdict"] == "incomplete"
    assert (outcome.out / "tests/01-a/result.json").exists()
    if number != signal.SIGKILL:
        assert outcome.code == 3
        assert statuses(outcome.result["tests"]) == {"a": "pass", "b": "skipped", "c": "skipped"}
        assert outcome.result["tests"][1]["attempts"][0]["output"] == "begun\n"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["suite"], 2, "suite needs a suite file"),
        (["suite", "pytest", "tests"], 2, "a command goes after --"),
        (["suite", "absent.ini"], 2, "absent.ini"),
        (["suite", "."], 2, "holds no executable"),
        (["suite", "--", "no-such-program"], 3, "cannot run no-such-program"),
        (["suite", "--", "sh", "-c", "exit 77"], 3, "nothing was tested"),
        (["suite", "--budget", "1", "--", "sleep", "600"], 3, "--budget"),
        (["suite", "--expect", "gpus=8", "--", "true"], 1, "6 accelerators, and 8 were expected"),
        (["suite", "--dry-run", "--", "false"], 0, "HIP_VISIBLE_DEVICES=0,1,2,3"),
        (["suite", "--", "true"], 0, "shakedown-20"),
    ],
)
def test_exit_status(run, node, arguments, code, message):
    outcome = run(arguments, node, out=False)
    assert outcome.code == code
    assert message in outcome.stdout + outcome.stderr


def test_ranks_started_by_hand_run_only_their_own_command(start, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        place = f"127.0.0.1:{probe.getsockname()[1]}"
    (tmp_path / "token").write_text(secrets.token_hex(16))
    ranks = [
        start(
            command("touch", "other" if rank == 2 else "ran"),
            {
                "SHAKEDOWN_COORDINATOR": place,
                "SHAKEDOWN_TOKEN_FILE": tmp_path / "token",
                "SHAKEDOWN_RANKS": 3,
                "SHAKEDOWN_RANK": rank,
                "SHAKEDOWN_NODE_NAME": f"pod{rank}",
            },
        )
        for rank in range(3)
    ]
    first, *_ = [rank.wait() for rank in ranks]
    assert first.code == 3
    assert "pod2: it was started with other tests" in first.stdout
    assert [(rank.folder / "ran").exists() for rank in ranks] == [True, True, False]


def test_nodes_are_accused_only_by_their_peers(run, cluster, suite, tmp_path):
    for host in cluster.hosts:
        amd_node(tmp_path / host, 6)
    case = "<testcase name='%s'>%s</testcase>"
    arguments = suite(
        f"""
        reruns = 1
        [some]
        command = echo $(hostname) $HIP_VISIBLE_DEVICES; test $(hostname) != node02
        [everywhere]
        command = false
        [one case]
        command = test $(hostname) = node03 && bad='<failure/>'; printf \\
          "<testsuite>{case}{case}</testsuite>" always '<failure/>' rarely "$bad" >$XML_OUTPUT_FILE
        """,
        *("--hosts", cluster.hostlist, "--print", "faulty"),
    )
    outcome = run(arguments, {"SHAKEDOWN_SYSROOT": f"{tmp_path}/%h"}, via=cluster.head)
    assert (outcome.code, outcome.stdout) == (1, "node[02-03]\n")
    findings = outcome.result["findings"]
    assert [finding["kind"] for finding in findings] == ["cluster", "cluster", "node", "node"]
    assert "fails some" in findings[2]["message"]
    assert "fails rarely," in findings[3]["message"]
    for test in outcome.result["tests"][:3]:
        assert log(outcome, test) == f"{test['host']} 0,1,2,3\n"


def test_a_flaky_or_unlike_peer_accuses_no_node(run, cluster, suite, tmp_path):
    for host in cluster.hosts:
        amd_node(tmp_path / host, 6)
    for device in (tmp_path / "node03").glob("sys/bus/pci/devices/*/device"):
        device.write_text("0x740f\n")
    arguments = suite(
        """
        reruns = 1
        [one model]
        command = test $(hostname) = node03
        [luck]
        command = test $(hostname) != node02 && ! mkdir $(hostname).tried
        """,
        *("--hosts", cluster.hostlist, "--print", "faulty"),
    )
    outcome = run(arguments, {"SHAKEDOWN_SYSROOT": f"{tmp_path}/%h"}, via=cluster.head)
    assert (outcome.code, outcome.stdout.strip()) == (1, "")
    assert [(finding["kind"], finding["subjects"]) for finding in outcome.result["findings"]] == [
        ("cluster", ["node01", "node02"]),
        ("cluster", ["node02"]),
    ]


def test_a_node_that_passes_with_no_gpu_is_not_healthy(run, cluster, tmp_path):
    for host, gpus in zip(cluster.hosts, (8, 0, 8), strict=True):
        amd_node(tmp_path / host, gpus)
    outcome = run(
        command("true", flags=f"--hosts {cluster.hostlist} --print faulty"),
        {"SHAKEDOWN_SYSROOT": f"{tmp_path}/%h"},
        via=cluster.head,
    )
    assert (outcome.code, outcome.stdout) == (1, "node02\n")


def test_a_lost_node_is_named_and_the_rest_go_on(start, cluster, tmp_path):
    for host, gpus in zip(cluster.hosts, (8, 8, 7), strict=True):
        amd_node(tmp_path / host, gpus)
    script = "touch $(hostname); until [ -e go ]; do sleep 0.1; done"
    running = start(
        command("sh", "-c", script, flags=f"--hosts {cluster.hostlist}"),
        {"SHAKEDOWN_SYSROOT": f"{tmp_path}/%h"},
        via=cluster.head,
    )
    assert wait_until(lambda: all((running.folder / host).exists() for host in cluster.hosts))
    programs = descendants()
    ranks = [pid for pid in cluster.pids("node02") if programs.get(pid, "").endswith(" rank")]
    os.kill(min(ranks), signal.SIGKILL)
    assert wait_until(lambda: not cluster.pids("node02"))
    (running.folder / "go").touch()
    outcome = running.wait()
    assert outcome.code == 1
    assert statuses(outcome.result["tests"], "host") == {
        "node01": "pass",
        "node02": "skipped",
        "node03": "pass",
    }
    assert {f["subjects"][0]: f["fault"] for f in outcome.result["findings"]} == {
        "node02": "unreachable",
        "node03": "mismatch",
    }


@pytest.mark.parametrize(
    ("fault", "mask", "devices", "code", "given"),
    [
        ("1:busy", None, "auto", 0, "0,2,3,4"),
        ("1:busy", None, "all", 3, None),
        ("1:busy", None, "7", 3, None),
        ("1:busy", "0,1,2,3", "auto", 3, None),  # and not on two
        ("1:busy", "1", "auto", 3, None),  # nor on the CPU
        ("1:busy", "1", "0", 0, None),
        ("1:busy", "2,3", "all", 0, "2,3"),
        ("5:busy", "5,0", "1", 0, "0"),
        ("0:mps", "0", "1", 0, "0"),
    ],
)
def test_a_busy_gpu_is_left_alone(run, suite, tmp_path, fault, mask, devices, code, given):
    env = nvidia_node(tmp_path / "node", 6, fault)
    env |= {"CUDA_VISIBLE_DEVICES": mask} if mask else {}
    outcome = run(suite(f"[test]\ncommand = true\ndevices = {devices}\n"), env)
    (test,) = outcome.result["tests"]
    assert (outcome.code, test.get("devices")) == (code, given)
    assert test["reason"].startswith("busy: ") == (code == 3 and devices != "7")
    if mask is None:
        assert "GPU 1: skipped, busy" in outcome.result["notes"][0]


def test_devices_0_shares_a_busy_gpu(run, tmp_path):
    env = nvidia_node(tmp_path / "node", 1, "0:busy")
    assert run(command("true"), env).code == 3
    assert run(command("true", flags="--devices 0"), env).code == 0


def test_a_busy_node_is_untested_and_not_accused(run, suite, cluster, tmp_path):
    env = nvidia_node(tmp_path / "node", 2, "node02:1:busy")
    text = "[pair]\ncommand = true\n[single]\ncommand = true\ndevices = 1\n"
    outcome = run(suite(text, "--hosts", cluster.hostlist), env, via=cluster.head)
    assert (outcome.code, outcome.result["untested"]) == (3, ["node02"])
    assert outcome.result["healthy"] == ["node01", "node03"]
