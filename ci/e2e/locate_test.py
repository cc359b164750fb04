"""Faults that a median or a single retest would misjudge, live and in saved pairs."""

import itertools
import random

import pytest
from findings import findings


@pytest.fixture
def pingpong(run, tmp_path):
    def on(cluster, topology=False):
        args = f"pingpong --hosts {cluster.hostlist} --timeout 2"
        if topology:
            (tmp_path / "topology.conf").write_text(cluster.call("topology"))
            args += f" --topology {tmp_path}/topology.conf"
        return run(args, via=cluster.head, timeout=120)

    return on


@pytest.fixture
def three_leaves(clusters):
    return clusters(9, switches=3)


@pytest.fixture
def ecmp(clusters):
    """Three leaves of four nodes, oversubscribed 2:1."""
    return clusters(12, switches=3, paths=2)


def assert_passes(outcome):
    assert (outcome.code, findings(outcome)) == (0, [])
    assert outcome.result["healthy"] == outcome.result["hosts"]


def assert_only(outcome, faulty=(), affected=()):
    result = outcome.result
    assert (outcome.code, result["faulty"]) == (1, list(faulty))
    assert result.get("affected", []) == list(affected)
    assert result["healthy"] == [
        host for host in result["hosts"] if host not in (*faulty, *affected)
    ]


def intermittent_finding(outcome, node):
    assert_only(outcome, faulty=[node])
    (finding,) = outcome.result["findings"]
    assert (finding["kind"], finding.get("intermittent")) == ("node", True)
    assert 0 < finding["bad_share"] < 1
    return finding


@pytest.mark.parametrize(
    ("nodes", "slow", "rate"),
    [(8, 5, "100mbit"), pytest.param(16, 12, "200mbit", marks=pytest.mark.weekly)],
)
def test_slow_majority(pingpong, clusters, nodes, slow, rate):
    cluster = clusters(nodes, switches=2)
    chosen = sorted(random.Random(1).sample(cluster.hosts, slow))
    for node in chosen:
        cluster.fault(f"slow {node} {rate}")
    outcome = pingpong(cluster)
    assert_only(outcome, faulty=chosen)
    assert findings(outcome) == [f"node {node} slow fab0 both" for node in chosen]


@pytest.mark.parametrize("seconds", [pytest.param(1, marks=pytest.mark.weekly), 1.5])
def test_node_that_is_slow_at_times(pingpong, cluster, seconds):
    cluster.fault(f"slow-at-times node03 40mbit {seconds} 2")
    assert intermittent_finding(pingpong(cluster), "node03")["fault"] == "slow"


def test_link_that_flaps(pingpong, cluster):
    cluster.fault("flap node03 2 4")
    intermittent_finding(pingpong(cluster), "node03")


def test_rare_corruption_blames_no_partner(pingpong, cluster):
    cluster.fault("corrupt node03 1")
    outcome = pingpong(cluster)
    assert_only(outcome, faulty=["node03"])
    assert findings(outcome) == ["node node03 corrupt fab0 tx"]


def test_uplink_that_corrupts(pingpong, three_leaves):
    three_leaves.fault("corrupt-uplink leaf2 0.5")
    outcome = pingpong(three_leaves, topology=True)
    assert_only(outcome, affected=three_leaves.hosts[3:6])
    (finding,) = findings(outcome)
    assert finding.startswith("switch leaf2 corrupt fab0")


@pytest.mark.weekly
def test_two_slow_uplinks_of_three(pingpong, three_leaves):
    """Every pair between leaves is as slow. Only leaf2 can fill two such uplinks at once."""
    for leaf in ("leaf1", "leaf3"):
        three_leaves.fault(f"slow-uplink {leaf} 100mbit")
    outcome = pingpong(three_leaves, topology=True)
    assert_only(outcome, affected=three_leaves.hosts[:3] + three_leaves.hosts[6:])
    assert findings(outcome) == ["switch leaf1 slow fab0 both", "switch leaf3 slow fab0 both"]


@pytest.mark.parametrize("topology", [False, True])
@pytest.mark.weekly
def test_sharing_an_uplink_is_no_fault(pingpong, ecmp, topology):
    assert_passes(pingpong(ecmp, topology))


@pytest.mark.weekly
def test_slow_node_among_shared_uplinks(pingpong, ecmp):
    ecmp.fault("slow node06 200mbit")
    outcome = pingpong(ecmp)
    assert_only(outcome, faulty=["node06"])
    assert findings(outcome) == ["node node06 slow fab0 both"]


@pytest.mark.weekly
def test_one_slow_path_of_an_uplink(pingpong, ecmp):
    ecmp.fault("slow-uplink leaf2/1 100mbit")
    outcome = pingpong(ecmp, topology=True)
    assert_only(outcome, affected=ecmp.hosts[4:8])
    (finding,) = findings(outcome)
    assert finding.startswith("switch leaf2 slow fab0")


NODES = [f"n{number:02}" for number in range(1, 33)]


@pytest.fixture
def report(run, tmp_path):
    """report(COLUMN, FIGURE, ...) judges all pairs of NODES, each at about FIGURE(src, dst)."""

    def of(column, figure, *more):
        noise = random.Random(1)
        rows = [
            f"{src},{dst},{figure(src, dst) * noise.gauss(1, 0.01):.3f}\n"
            for src, dst in itertools.permutations(NODES, 2)
        ]
        (tmp_path / "pairs.csv").write_text(f"src,dst,{column}\n" + "".join(rows))
        return run(["report", tmp_path / "pairs.csv", *more])

    return of


@pytest.mark.parametrize("both_ways", [True, False])
def test_saved_dead_links(report, both_ways):
    ends = random.Random(1).sample(NODES, 24)
    dead = list(zip(ends[:12], ends[12:], strict=True))

    def rate(src, dst):
        return 0 if (src, dst) in dead or (both_ways and (dst, src) in dead) else 48

    outcome = report("bandwidth_GBps", rate)
    assert_only(outcome, affected=sorted(ends))
    expected = sorted(["link", ",".join(sorted(pair)), "unreachable"] for pair in dead)
    assert [finding.split()[:3] for finding in findings(outcome)] == expected


@pytest.mark.parametrize("topology", [False, True])
def test_saved_latencies_with_a_node_on_a_far_switch(report, tmp_path, topology):
    (tmp_path / "topology.conf").write_text(
        "SwitchName=near Nodes=n[01-31]\nSwitchName=far Nodes=n32\n"
        "SwitchName=top Switches=near,far\n"
    )
    more = ["--topology", tmp_path / "topology.conf"] if topology else []

    def latency(*pair):
        return 2.4 if "n32" in pair else 1.1

    assert_passes(report("latency_us", latency, *more))
    late = report("latency_us", lambda *pair: latency(*pair) + 20 * ("n05" in pair), *more)
    assert_only(late, faulty=["n05"])
