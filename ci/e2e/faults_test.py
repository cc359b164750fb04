"""Each fault ends by itself, is named exactly, and leaves the rest tested and no process behind."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from findings import findings, measured_pairs, pair_rows
from runner import wait_until

QUICKLY = "--timeout 2"


@pytest.fixture
def small(clusters):
    return clusters(5)


def pingpong(cluster, more=""):
    return f"pingpong --hosts {cluster.hostlist} {QUICKLY} {more}"


def start_measuring(start, cluster, more="", **how):
    running = start(pingpong(cluster, more), via=cluster.head, **how)
    assert wait_until(lambda: "pingpong on" in running.read("stderr"))
    return running


def ranks_on(cluster, node):
    pids = []
    for pid in cluster.pids(node):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text() == "shakedown\n":
                pids.append(pid)
    assert pids
    return pids


def assert_names(outcome, expected, healthy):
    assert outcome.code == 1
    assert findings(outcome) == expected
    assert outcome.result["healthy"] == [f"node{number:02}" for number in healthy]


@pytest.mark.parametrize(
    ("fault", "expected", "healthy"),
    [
        ("dead node02", "node node02 unreachable", (1, 3, 4, 5)),
        ("cut node02", "node node02 unreachable fab0", (1, 3, 4, 5)),
        ("split node02 node04", "link node02,node04 unreachable fab0", (1, 3, 5)),
        ("corrupt node02 20", "node node02 corrupt fab0 tx", (1, 3, 4, 5)),
        ("slow node02 100mbit rx", "node node02 slow fab0 rx", (1, 3, 4, 5)),
    ],
)
def test_fault_before_the_run(run, small, fault, expected, healthy):
    small.fault(fault)
    assert_names(run(pingpong(small), via=small.head), [expected], healthy)


def test_brisk_survey_of_many_nodes_misses_nothing(run, clusters):
    cluster = clusters(14)
    for fault in ("slow node03 100mbit tx", "corrupt node09 20"):
        cluster.fault(fault)
    outcome = run(pingpong(cluster), via=cluster.head)
    expected = ["node node03 slow fab0 tx", "node node09 corrupt fab0 tx"]
    assert_names(outcome, expected, (number for number in range(1, 15) if number not in (3, 9)))


@pytest.mark.parametrize("percent", [1, 4, 30])
def test_packet_loss(run, small, percent):
    small.fault(f"lossy node02 {percent}")
    outcome = run(pingpong(small), via=small.head)
    (finding,) = outcome.result["findings"]
    assert finding["subjects"] == ["node02"]
    assert finding["fault"] in ("slow", "unreachable")
    if percent == 1:
        assert "as when packets are lost" in finding["message"]
        assert (finding["unit"], finding["measured"] > finding["expected"] > 0) == ("us", True)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM, "dead", "cut"])
def test_node_lost_while_measuring(start, small, how):
    running = start_measuring(start, small)
    if isinstance(how, str):
        small.fault(f"{how} node03")
    else:
        for pid in ranks_on(small, "node03"):
            os.kill(pid, how)
    # A rank that has lost its network waits 10 s for its coordinator.
    outcome = running.wait()
    rail = " fab0" if how == "cut" else ""
    assert_names(outcome, [f"node node03 unreachable{rail}"], (1, 2, 4, 5))
    assert sum("node03" not in pair for pair in measured_pairs(outcome)) == 6


def test_a_very_slow_link_is_measured_at_its_rate(run, small):
    small.fault("slow node02 500kbit")
    outcome = run("pingpong --hosts node[01-02]", via=small.head)
    rates = [float(row["bandwidth_GBps"]) for row in pair_rows(outcome) if row["bandwidth_GBps"]]
    assert rates == pytest.approx([62.5e-6] * 2, rel=0.3)


def test_nodes_that_carry_another_job_are_untested_and_their_partners_are_not(run, small):
    small.fault("busy node02 node04")
    outcome = run(pingpong(small), via=small.head)
    assert (outcome.code, findings(outcome)) == (3, [])
    assert outcome.result["untested"] == ["node02", "node04"]
    assert "node[02,04] fab0: not tested, busy: the NIC carries other traffic" in outcome.stdout
    saved = {row[end] for row in pair_rows(outcome) for end in ("src", "dst")}
    assert sorted(saved) == outcome.result["healthy"] == ["node01", "node03", "node05"]
    assert run(["report", outcome.out]).result["untested"] == ["node02", "node04"]


def bounce(cluster, *numbers):
    """Takes those nodes' fabric links down at the switch, and up again."""
    lines = [f"link set f{number}r0 {state}\n" for state in ("down", "up") for number in numbers]
    command = [*cluster.head, "ip", "-batch", "-"]
    subprocess.run(command, input="".join(lines), text=True, check=True, timeout=30)


@pytest.mark.parametrize(
    ("command", "stage", "numbers", "expected"),
    [
        ("pingpong --serial", "pingpong on", [3], "node node03"),
        ("pingpong --serial", "pingpong on", [1, 2, 3], "switch node01,node02,node03"),
        ("check --device cpu --mode ring", "device", [3], "node node03"),
    ],
    ids=["node", "switch", "before-pingpong"],
)
def test_a_link_that_goes_down_for_a_moment(start, small, command, stage, numbers, expected):
    running = start(f"{command} --hosts {small.hostlist}", via=small.head)
    assert wait_until(lambda: stage in running.read("stderr"))
    bounce(small, *numbers)
    outcome = running.wait()
    (finding,) = outcome.result["findings"]
    assert findings(outcome)[0].startswith(expected + " ")
    assert finding["intermittent"]
    assert "carrier_changes rose by" in finding["message"]


def test_a_node_whose_nic_is_down_is_not_tested_on_its_management_nic(run, small):
    small.call("on", "node05", "ip", "link", "set", "fab0", "down")
    try:
        outcome = run(pingpong(small), via=small.head)
    finally:
        small.call("on", "node05", "ip", "link", "set", "fab0", "up")
    assert_names(outcome, ["node node05 unreachable fab0"], (1, 2, 3, 4))
    assert "had no link when the test began" in outcome.stdout


def test_a_coordinator_that_loses_its_network_accuses_nobody(start, small):
    running = start(pingpong(small, "--serial"), via=small.on("node01"))
    assert wait_until(lambda: "pingpong on" in running.read("stderr"))
    small.fault("dead node01")
    outcome = running.wait()
    assert (outcome.code, findings(outcome), outcome.result["healthy"]) == (3, [], [])


def test_several_at_once(run, cluster):
    for fault in ("dead node01", "cut node03", "corrupt node05 20", "slow node07 100mbit tx"):
        cluster.fault(fault)
    expected = [
        "node node01 unreachable",
        "node node03 unreachable fab0",
        "node node05 corrupt fab0 tx",
        "node node07 slow fab0 tx",
    ]
    assert_names(run(pingpong(cluster), via=cluster.head), expected, (2, 4, 6, 8))


def test_one_cable_for_two_rails_is_one_finding(run, clusters):
    cluster = clusters(4, rails=2)
    cluster.fault("cut node02")
    assert_names(run(pingpong(cluster), via=cluster.head), ["node node02 unreachable"], (1, 3, 4))


def test_missing_rail(run, clusters):
    cluster = clusters(4, rails=2)
    cluster.call("on", "node03", "ip", "link", "set", "fab1", "down")
    try:
        outcome = run(pingpong(cluster), via=cluster.head)
    finally:
        cluster.call("on", "node03", "ip", "link", "set", "fab1", "up")
    assert_names(outcome, ["node node03 mismatch fab1"], (1, 2, 4))


@pytest.mark.parametrize(
    ("rate", "known", "expected"),
    [
        ("100mbit", False, "node04,node05,node06"),
        ("100mbit", True, "leaf2"),
        ("400mbit", True, "leaf2"),
    ],
)
def test_slow_uplink(run, clusters, tmp_path, rate, known, expected):
    cluster = clusters(9, switches=3)
    (tmp_path / "topology.conf").write_text(cluster.call("topology"))
    cluster.fault(f"slow-uplink leaf2 {rate}")
    more = f"--topology {tmp_path}/topology.conf" if known else ""
    outcome = run(pingpong(cluster, more), via=cluster.head)
    # Under load, one repeat in which the streams fail to overlap clears that direction.
    way = "both" if rate == "100mbit" else outcome.result["findings"][0]["direction"]
    assert_names(outcome, [f"switch {expected} slow fab0 {way}"], (1, 2, 3, 7, 8, 9))
    assert outcome.result["faulty"] == []
    assert (outcome.result["pingpong"][0]["bisection_GBps"] is not None) == known


@pytest.mark.parametrize(
    ("mpi", "fault"),
    [
        ("openmpi", "dead node03"),
        ("openmpi", "cut node03"),
        ("intel_mpi", "cut node03"),
        ("mpich", "--inject exit:2"),
        ("openmpi", "--inject hang:2"),
    ],
    indirect=["mpi"],
)
def test_mpi_is_started_again_on_the_survivors(run, small, mpi, fault):
    drill = fault if fault.startswith("--") else ""
    if not drill:
        small.fault(fault)
    outcome = run(pingpong(small, f"--transport mpi {drill}"), env=mpi.env(), via=small.head)
    (finding,) = findings(outcome)
    assert finding.startswith("node node03 unreachable")
    assert outcome.result["healthy"] == ["node01", "node02", "node04", "node05"]
    assert outcome.result["transport"]["backend"] == "mpi"
    # Or the survivors' latencies are held to the margin of real nodes.
    assert outcome.result["run"]["shared_machine"]


@pytest.mark.parametrize("mpi", ["intel_mpi"], indirect=True)
def test_a_rank_that_mpi_holds_is_not_blamed_for_a_split(run, small, mpi):
    small.fault("split node02 node04")
    outcome = run(pingpong(small, "--transport mpi"), env=mpi.env(), via=small.head)
    (finding,) = findings(outcome)
    assert finding.startswith("link node02,node04 unreachable")


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_mpi_init_gets_a_second_chance_if_the_fabric_is_well(start, small, mpi):
    small.fault("split node02 node04")
    running = start(pingpong(small, "--transport mpi"), env=mpi.env(), via=small.head)
    assert wait_until(lambda: "without MPI" in running.read("stderr"))
    small.heal()
    outcome = running.wait()
    assert "starting again with 5 ranks" in outcome.stderr
    assert (outcome.code, outcome.result["transport"]["backend"]) == (0, "mpi")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, "--budget 7 --sizes 8M"])
def test_stopping_saves_what_was_measured(start, cluster, how):
    running = start_measuring(start, cluster, f"--serial {how if isinstance(how, str) else ''}")
    if not isinstance(how, str):
        saved = (running.folder / "out").glob
        assert wait_until(lambda: any(file.stat().st_size > 999 for file in saved("pairs.csv")))
        running.process.send_signal(how)
    outcome = running.wait()
    assert (outcome.code, outcome.result["verdict"], findings(outcome)) == (3, "incomplete", [])
    assert outcome.result["untested"] == cluster.hosts
    assert f"after {len(measured_pairs(outcome))} of 28 pairs" in outcome.stdout


def by_hand(start, cluster, tmp_path, odd_rank, odd):
    """Four ranks, one to a node. `odd` changes the odd rank's arguments and variables."""
    (tmp_path / "token").write_text("0123456789abcdef0123\n")
    running = []
    for rank in range(4):
        how = {
            "args": f"pingpong {QUICKLY}",
            "env": {
                "SHAKEDOWN_COORDINATOR": "node01:7373",
                "SHAKEDOWN_RANK": rank,
                "SHAKEDOWN_RANKS": 4,
                "SHAKEDOWN_TOKEN_FILE": tmp_path / "token",
            },
        }
        if rank != odd_rank or odd(how):
            running.append(start(**how, via=cluster.on(cluster.hosts[rank])))
    return [rank.wait() for rank in running][0]


@pytest.mark.parametrize("rank", [0, 2])
def test_rank_with_other_options(start, small, tmp_path, rank):
    def odd(how):
        how["args"] += " --sizes 64"
        return True

    outcome = by_hand(start, small, tmp_path, rank, odd)
    assert findings(outcome) == [f"node {small.hosts[rank]} mismatch"]
    assert len(measured_pairs(outcome)) == 3


def test_rank_with_a_library_that_cannot_talk_to_the_others(start, small, tmp_path):
    def odd(how):
        how["env"]["FI_PROVIDER"] = "sockets"
        return True

    outcome = by_hand(start, small, tmp_path, 2, odd)
    assert_names(outcome, ["node node03 mismatch"], (1, 2, 4))


def test_rank_of_another_version(start, small, tmp_path, binary):
    version = subprocess.check_output([binary, "--version"]).split()[1]
    other = tmp_path / "shakedown"
    other.write_bytes(binary.read_bytes().replace(version, b"9" + version[1:]))
    other.chmod(0o755)

    def odd(how):
        how["program"] = other
        return True

    outcome = by_hand(start, small, tmp_path, 2, odd)
    assert_names(outcome, ["node node03 mismatch"], (1, 2, 4))


def test_rank_that_never_joins(start, small, tmp_path):
    outcome = by_hand(start, small, tmp_path, 2, lambda how: False)
    assert_names(outcome, ["node unknown/2 unreachable"], (1, 2, 4))
