"""`coll`, its phase in `check`, and the names under which it stands in for other programs."""

import json
import os
import re
import signal
import socket
import time

import pytest
from findings import findings
from runner import wait_until

HOST = socket.gethostname()
SMALL = "-b 64K -e 64K -n 2"


def rows(outcome, *keys):
    return [tuple(row[key] for key in keys) for row in outcome.result["collectives"]]


def table(outcome):
    """As a parser of nccl-tests' logs reads it: all that is no comment is a row."""
    return [line.split() for line in outcome.stdout.splitlines() if not line.startswith("#")]


@pytest.fixture
def link(binary):
    return lambda name: binary.parent / name


@pytest.fixture
def four(clusters):
    return clusters(4)


def test_nccl_tests_log_and_json(run, link, tmp_path):
    outcome = run(
        f"-g 3 -b 4 -e 4K -f 32 -d bfloat16 -o max -n 2 -G 0 -J {tmp_path}/run.json",
        program=link("reduce_scatter_perf"),
        env={"NCCL_TESTS_MIN_BW": "0.000000001"},
    )
    assert outcome.code == 0
    assert [row[:5] + row[8::4] for row in table(outcome)] == [
        [size, count, "bfloat16", "max", "-1", "0", "0"]
        for size, count in (("96", "16"), ("4080", "680"))
    ]
    assert re.search(r"^# shakedown, over libfabric .*host memory$", outcome.stdout, re.M)
    assert "# skipped: reduce_scatter of 4 B" in outcome.stdout
    assert re.search(
        r"^# Out of bounds values : 0 OK\n# Avg bus bandwidth    : \S+ OK$", outcome.stdout, re.M
    )
    for size, time_us, algorithm, bus in rows(
        outcome, "bytes", "time_us", "algbw_GBps", "busbw_GBps"
    ):
        assert algorithm == pytest.approx(size / time_us / 1e3, rel=1e-5)
        assert bus == pytest.approx(algorithm * 2 / 3, rel=1e-5)
    theirs = json.loads((tmp_path / "run.json").read_text())
    assert [result["size"] for result in theirs["results"]] == [96, 4080]
    assert (len(theirs["config"]["devices"]), theirs["env"]) == (3, [])


def test_one_rank_with_every_type_and_operation(run):
    outcome = run("coll reduce --ranks 1 -e 1K -n 1 -d all -o all -r all")
    assert outcome.code == 0
    assert len(set(rows(outcome, "dtype", "op"))) == 50
    assert set(rows(outcome, "ranks", "wrong")) == {(1, 0)}


def test_hccl_demo_in_pure_mode(start, link, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = {
        "HCCL_COMM_ID": f"127.0.0.1:{port}",
        "HCCL_NRANKS": 3,
        "HCCL_DEMO_TEST": "all_gather",
        "HCCL_DEMO_TEST_SIZE": "1K",
        "HCCL_DEMO_TEST_ROOT": 1,
        "HCCL_DEMO_RESULT_CSV": tmp_path / "result.csv",
        "HCCL_DEMO_DATA_CSV": tmp_path / "data",
    }
    ranks = [start([], env | {"HCCL_RANK": rank}, program=link("hccl_demo")) for rank in range(3)]
    outcome, *others = [rank.wait() for rank in ranks]
    assert [(other.code, other.stdout) for other in others] == [(0, "")] * 2
    assert outcome.code == 0
    assert "no Gaudi device" in outcome.stdout
    assert outcome.stdout.count("which is fine.") == 3
    network, algorithm = re.search(
        r"^\[BENCHMARK\] hcclAllGather\(dataSize=1024, count=256, dtype=float, iterations=10\)\n"
        r"\[BENCHMARK\]     NW Bandwidth   : (\S+) GB/s\n"
        r"\[BENCHMARK\]     Algo Bandwidth : (\S+) GB/s$",
        outcome.stdout,
        re.M,
    ).groups()
    assert float(network) == pytest.approx(2 * float(algorithm), abs=2e-6)
    assert (tmp_path / "result.csv").read_text() == (
        f"all_gather,1,float,1024,10,{network} GB/s,{algorithm} GB/s\n"
    )

    def values(kind, rank):
        (file,) = (tmp_path / "data").glob(f"HCCL_demo_all_gather_{kind}_{rank}_2*.csv")
        return [float(line) for line in file.read_text().splitlines()]

    assert len(values("input", 0)) == 256
    assert values("output", 2) == values("input", 0) + values("input", 1) + values("input", 2)


def test_hccl_demo_range_over_a_list_of_pairs(run, link):
    env = {
        "HCCL_NRANKS": 4,
        "HCCL_DEMO_TEST": "send_recv",
        "HCCL_RANKS_LIST": "0,3,1,3",
        "HCCL_SIZE_RANGE_MIN": 64,
        "HCCL_SIZE_RANGE_MAX": "1k",
        "HCCL_SIZE_RANGE_INC": 2,
    }
    outcome = run([], env, program=link("hccl_demo"))
    assert outcome.code == 0
    assert outcome.result["untested"] == [f"{HOST}/2"]
    assert run(["report", outcome.out]).code == 0
    summary = outcome.stdout.partition("[BANDWIDTH SUMMARY REPORT]")[2]
    lines = [line.split() for line in summary.splitlines() if line[:1].isdigit()]
    assert [line[0] for line in lines] == ["64", "256", "1024"]
    for line in lines:
        assert float(line[8]) == pytest.approx(2 * float(line[6]), abs=2e-6)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"NCCL_TESTS_SPLIT": "MOD 2"}, [(0, 3, 0), (1, 2, 0)]),
        ({"HCCL_DEMO_CUSTOM_COMM": "4,1,3", "HCCL_DEMO_TEST_ROOT": 3}, [(0, 3, 1)]),
    ],
)
def test_groups(run, link, env, expected):
    outcome = run(f"--ranks 5 {SMALL}", env, program=link("scatter_perf"))
    assert outcome.code == 0
    assert rows(outcome, "group", "ranks", "root") == expected
    assert len(table(outcome)) == 1


@pytest.mark.parametrize("mpi", ["openmpi"], indirect=True)
def test_mpi_mode(run, four, mpi, link):
    exports = ["-x", "HCCL_DEMO_MPI_REQUESTED=1", "-x", "HCCL_DEMO_TEST=all_reduce"]
    via = four.head + mpi.mpirun(four.hosts[:2], per_node=2) + exports
    outcome = run("--size 64K", mpi.env(), via=via, program=link("hccl_demo"))
    assert (outcome.code, outcome.result["transport"]["backend"]) == (0, "mpi")
    assert rows(outcome, "ranks", "wrong") == [(4, 0)]
    assert outcome.result["healthy"] == four.hosts[:2]


@pytest.mark.parametrize(
    ("drill", "finding", "ranks"),
    [
        ("slow:2 --min-busbw 1000", "slow shm tx", 4),
        ("corrupt:2", "corrupt shm tx", 4),
        ("hang:2 --timeout 2", "unreachable", 3),
        ("exit:2", "unreachable", 3),
    ],
)
def test_drills_name_the_rank_and_test_the_rest(run, drill, finding, ranks):
    outcome = run(f"coll all_reduce --ranks 4 {SMALL} --inject {drill}")
    assert (outcome.code, findings(outcome)) == (1, [f"node {HOST}/2 {finding}"])
    assert outcome.stdout.startswith("DRILL")
    assert len(outcome.result["healthy"]) == 3
    ((count, wrong),) = rows(outcome, "ranks", "wrong")
    assert (count, wrong > 0) == (ranks, "corrupt" in drill)


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ("all_reduce -b 1K -e 256G -f 2", 3, "needs 1 TiB of memory for 2 ranks"),
        ("all_gather -e 4", 3, "nothing was tested"),
        (f"scale_validation {SMALL} --scaleout-bw 1", 3, "none was held to --scaleout-bw"),
        (f"scale_validation {SMALL} --node-ranks 1 --scaleup-bw 1", 3, "held to --scaleup-bw"),
        (f"reduce {SMALL} --min-busbw 9000", 1, "9000 was expected"),
        (f"reduce {SMALL} --ranks 1 --inject corrupt:0", 1, "wrong data all by itself"),
        (f"reduce {SMALL} --data-csv /dev/null/x", 3, "/dev/null"),
        ("reduce --result-csv /dev/null/x", 2, "--result-csv"),
        ("reduce -r 2", 2, "there is no rank 2"),
    ],
)
def test_what_cannot_pass(run, options, code, words):
    outcome = run(f"coll {options}")
    assert outcome.code == code
    assert words in outcome.stdout + outcome.stderr
    assert code != 3 or "Out of bounds values" not in outcome.stdout


def await_rows(running, count):
    assert wait_until(lambda: running.read("stdout").count(" float ") >= count)


def test_an_endless_run_passes_when_it_is_stopped(start, link):
    running = start("-b 1K -e 2K -f 2 -n 2 -g 2 -N 0 -G 2", program=link("all_reduce_perf"))
    await_rows(running, 6)
    running.process.send_signal(signal.SIGINT)
    outcome = running.wait()
    assert (outcome.code, rows(outcome, "bytes")) == (0, [(1024,), (2048,)])
    assert [row[0] for row in table(outcome)[:6]] == ["1024", "2048"] * 3
    assert "# Out of bounds values : 0 OK" in outcome.stdout


def test_an_endless_run_passes_when_its_launcher_stops_every_process(start, link, tmp_path):
    env = {"WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2, "SHAKEDOWN_RENDEZVOUS_DIR": tmp_path}
    first, second = (
        start(f"{SMALL} -g 2 -N 0", env | {"RANK": rank}, program=link("all_reduce_perf"))
        for rank in range(2)
    )
    await_rows(first, 2)
    for running in (second, first):
        os.killpg(running.process.pid, signal.SIGTERM)
    outcome, _ = first.wait(), second.wait()
    assert (outcome.code, rows(outcome, "ranks"), len(outcome.result["healthy"])) == (0, [(4,)], 4)


def test_an_endless_run_that_stands_still_is_no_pass(start, four):
    options = f"--hosts {four.hostlist} {SMALL} -N 0 --timeout 600"
    began = time.monotonic()
    running = start(f"coll all_reduce {options}", via=four.head)
    await_rows(running, 2)
    four.fault("cut node03")
    time.sleep(1.5 + 4 * (time.monotonic() - began))  # no row can have taken longer than the run
    running.process.send_signal(signal.SIGINT)
    outcome = running.wait()
    assert (outcome.code, findings(outcome)) == (3, [])
    assert "stood still" in outcome.stdout


@pytest.mark.parametrize(("drill", "fault"), [("corrupt", "corrupt"), ("exit", "unreachable")])
def test_a_fault_ends_an_endless_run(run, drill, fault):
    outcome = run(f"coll all_reduce --ranks 4 {SMALL} -N 0 --inject {drill}:2")
    assert [line.split()[1:3] for line in findings(outcome)] == [[f"{HOST}/2", fault]]


def test_dry_run(run):
    outcome = run("coll gather --hosts n[1-256] -g 8 -b 4G -e 4102M -i 2M --dry-run --json")
    plan = json.loads(outcome.stdout)
    assert (plan["ranks"], plan["sizes"]) == (2048, [size << 20 for size in range(4096, 4103, 2)])


def test_corrupting_node_is_named(run, four):
    four.fault("corrupt node02 20")
    outcome = run(f"coll all_reduce --hosts {four.hostlist} -e 1M -n 2", via=four.head)
    assert (outcome.code, findings(outcome)) == (1, ["node node02 corrupt fab0 tx"])


def test_cut_node_is_named_and_the_rest_go_on(run, four):
    four.fault("cut node03")
    outcome = run(f"coll all2all --hosts {four.hostlist} {SMALL} -T 2", via=four.head)
    assert (outcome.code, findings(outcome)) == (1, ["node node03 unreachable fab0"])
    assert rows(outcome, "ranks", "wrong") == [(3, 0)]


def test_a_node_that_is_alone_in_its_group_is_untested(run, four):
    four.fault("cut node04")
    outcome = run(f"coll all_reduce --hosts {four.hostlist} {SMALL} --split /3", via=four.head)
    assert (outcome.code, outcome.result["untested"]) == (3, ["node04"])
    assert "1 rank had no partner" in outcome.stdout


def test_scale_validation_names_a_slowed_node(run, four):
    four.fault("slow node03 50mbit tx")
    outcome = run(
        f"coll scale_validation --hosts {four.hostlist} --size 512K -n 1 -c 0",
        {"HCCL_EXPECTED_SCALEOUT_BW": 10_000_000},
        via=four.head,
    )
    assert (outcome.code, findings(outcome)) == (1, ["node node03 slow fab0 tx"])
    assert "ScaleOut - Expected 0.010000 GB/s" in outcome.stdout
    assert re.findall(r"^(\d)-->(\d): Test failed", outcome.stdout, re.M) == [
        ("2", receiver) for receiver in "013"
    ]
    assert len(set(rows(outcome, "sender", "receiver"))) == 12


def test_a_fast_pair_waits_for_a_slow_one(run, four):
    four.fault("slow node03 100mbit tx")
    options = "--ranks-list 0,1,2,3 -e 1M -n 24 -w 0 -c 0 -T 1"
    outcome = run(f"coll send_recv --hosts {four.hostlist} {options}", via=four.head)
    assert (outcome.code, rows(outcome, "ranks")) == (0, [(4,)])


def test_check_skips_collectives_when_too_few_are_left(run):
    outcome = run("check --inject exit:1")
    (check,) = [check for check in outcome.result["checks"] if check["name"] == "collectives"]
    assert (check["status"], rows(outcome)) == ("skipped", [])
    assert "fewer than two" in check["reason"]
