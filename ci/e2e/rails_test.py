"""Ports that are down, on trees that stand in for each node's /sys.

The ranks share one virtual node, each under its own name, and the strict libfabric plays verbs.
"""

import functools
import os
import secrets
import shutil
from pathlib import Path

import pytest
from findings import findings, pair_rows

WORKSPACE = Path(os.environ["TEST_SRCDIR"], os.environ["TEST_WORKSPACE"])
FIRST, SECOND = RAILS = ("mlx5_2", "mlx5_10")
DOUBLES = ("transport/mock/fabric", "transport/mock/nccl", "gpu/mock/cuda")
PINGPONG = "pingpong --mode ring --sizes 8"
CHECK = "check --device cpu --mode ring --sizes 8"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def names(*numbers):
    return ",".join(f"n{number:02}" for number in numbers)


class Nodes:
    """Each has two InfiniBand ports, on a card each or on one."""

    def __init__(self, start, folder, env, count, one_card):
        self._start = start
        self._folder = folder
        self._env = env | {"SHAKEDOWN_SYSROOT": folder / "%h", "SHAKEDOWN_RANKS": count}
        self.numbers = range(1, count + 1)
        addresses = ("0000:1a:00.0", "0000:1a:00.1" if one_card else "0000:2a:00.0")
        for number in self.numbers:
            root = folder / names(number)
            for rail, address in zip(RAILS, addresses, strict=True):
                pci = root / "sys/bus/pci/devices" / address
                write(pci / "vendor", "0x15b3")
                write(pci / "class", "0x020700")
                write(self.device(number, rail) / "ports/1/link_layer", "InfiniBand")
                write(self.device(number, rail) / "ports/1/rate", "400 Gb/sec (4X NDR)")
                (self.device(number, rail) / "device").symlink_to(pci)
                self.set_state(rail, [number], "4: ACTIVE", "5: LinkUp")

    def device(self, number, rail):
        return self._folder / names(number) / "sys/class/infiniband" / rail

    def set_state(self, rail, numbers, state="1: DOWN", phys_state="2: Polling"):
        for number in numbers:
            write(self.device(number, rail) / "ports/1/state", state)
            write(self.device(number, rail) / "ports/1/phys_state", phys_state)

    def topology(self, **leaves):
        lines = [f"SwitchName={leaf} Nodes={names(*numbers)}" for leaf, numbers in leaves.items()]
        lines.append(f"SwitchName=spine Switches={','.join(leaves)}")
        write(self._folder / "topology.conf", "\n".join(lines))
        return f"--topology {self._folder / 'topology.conf'}"

    def put_gpus_beside_nics(self):
        for number in self.numbers:
            sys = self._folder / names(number) / "sys"
            for gpu, nic in enumerate(("0000:1a:00.0", "0000:2a:00.0")):
                switch = sys / f"devices/pci0000:0{gpu}/0000:0{gpu}:01.0"
                link = sys / "bus/pci/devices" / nic
                (switch / f"0000:1{gpu}:00.0").mkdir(parents=True)
                link.symlink_to(link.rename(switch / nic))
                link.with_name(f"0000:1{gpu}:00.0").symlink_to(switch / f"0000:1{gpu}:00.0")

    def run(self, args, masks=None):
        """`masks` has each node's CUDA_VISIBLE_DEVICES."""
        token = self._folder / "token"
        token.touch(0o600)
        token.write_text(secrets.token_hex(16) + "\n")
        job = self._env | {"SHAKEDOWN_COORDINATOR": "node01:7373", "SHAKEDOWN_TOKEN_FILE": token}
        ranks = []
        for i, number in enumerate(self.numbers):
            own = {"SHAKEDOWN_RANK": i, "SHAKEDOWN_NODE_NAME": names(number)}
            mask = {"CUDA_VISIBLE_DEVICES": masks[i]} if masks else {}
            ranks.append(self._start(args, job | own | mask))
        outcome, *_ = [rank.wait(180) for rank in ranks]
        return outcome


@pytest.fixture
def nodes(start, clusters, tmp_path, prefix):
    start = functools.partial(start, via=clusters(2).on("node01"))
    env = {
        "LD_LIBRARY_PATH": ":".join(f"{WORKSPACE}/{folder}" for folder in DOUBLES),
        "SHK_STRICT_PLAYS": "verbs",
        "SHK_STRICT_LIBFABRIC": prefix("libfabric") / "lib/libfabric.so.1",
    }

    def make(count, one_card=False, gpus=0):
        devices = {"SHK_DOUBLE_GPUS": gpus, "SHK_DOUBLE_MEMORY_MIB": 64}
        return Nodes(start, tmp_path / "trees", env | devices, count, one_card)

    return make


def nodes_tested_on(outcome, rail):
    return ",".join(sorted({row["src"] for row in pair_rows(outcome) if row["rail"] == rail}))


def test_healthy_nodes_pass(nodes):
    outcome = nodes(3).run(f"{PINGPONG} --expect rails=2")
    assert (outcome.code, outcome.result["transport"]["rails"]) == (0, list(RAILS))


@pytest.mark.parametrize("one_card", [False, True])
@pytest.mark.parametrize("command", [PINGPONG, CHECK])
def test_a_port_down_on_one_node(nodes, command, one_card):
    four = nodes(4, one_card)
    four.set_state(SECOND, [1])
    outcome = four.run(command)
    assert (outcome.code, findings(outcome)) == (1, [f"node n01 unreachable {SECOND}"])
    assert "DOWN (Polling)" in outcome.result["findings"][0]["message"]
    assert outcome.result["healthy"] == ["n02", "n03", "n04"]
    assert nodes_tested_on(outcome, FIRST) == names(1, 2, 3, 4)
    assert nodes_tested_on(outcome, SECOND) == names(2, 3, 4)


@pytest.mark.parametrize("command", [PINGPONG, CHECK])
def test_every_port_down_on_one_node(nodes, command):
    four = nodes(4)
    for rail in RAILS:
        four.set_state(rail, [3])
    outcome = four.run(command)
    assert (findings(outcome), outcome.result["faulty"]) == (["node n03 unreachable"], ["n03"])


@pytest.mark.parametrize("gpus", [2, 4])
def test_a_port_down_with_device_memory(nodes, gpus):
    three = nodes(3, gpus=gpus)
    three.set_state(FIRST, [2])
    outcome = three.run(f"{PINGPONG} --memory device --expect rails=2")
    assert findings(outcome) == [f"node n02 unreachable {FIRST}"]


@pytest.mark.parametrize(
    ("masks", "expected"),
    [
        (("0", "0", "1"), []),
        (("0", "0", "0,1"), []),
        (("0,1", "0,1", "0"), [f"node n03 mismatch {SECOND}"]),
    ],
    ids=["another", "more", "fewer"],
)
def test_nodes_that_hold_different_gpus(nodes, masks, expected):
    three = nodes(3, gpus=2)
    three.put_gpus_beside_nics()
    outcome = three.run(f"{PINGPONG} --memory device", masks)
    assert (outcome.code, findings(outcome)) == (len(expected), expected)
    for rail in outcome.result["transport"]["rails"]:
        assert nodes_tested_on(outcome, rail) == names(1, 2, 3)


@pytest.mark.parametrize(
    ("down", "finding"), [([2], "node n02"), ([1, 2, 3], f"switch {names(1, 2, 3)}")]
)
def test_nccl_does_not_hide_a_port_that_is_down(nodes, down, finding):
    three = nodes(3, gpus=1)
    three.set_state(SECOND, down)
    outcome = three.run("coll all_reduce --transport nccl -e 1K -n 1")
    assert (outcome.code, findings(outcome)) == (1, [f"{finding} unreachable {SECOND}"])
    assert "--rails" not in outcome.result["findings"][0]["retest"]


def test_the_inventory_finds_a_port_that_is_down_on_all_nodes(nodes):
    three = nodes(3)
    three.set_state(SECOND, three.numbers)
    assert findings(three.run("inventory")) == [f"switch {names(1, 2, 3)} unreachable {SECOND}"]
    assert three.run(f"inventory --rails {FIRST}").code == 0


def test_a_port_with_nobody_to_talk_to_is_untested(nodes):
    two = nodes(2)
    two.set_state(SECOND, [2])
    result = two.run(PINGPONG).result
    assert (result["faulty"], result["untested"]) == (["n02"], ["n01"])


@pytest.mark.parametrize(
    ("down", "one_card"), [((1, 2, 3, 4), False), ((3, 4), False), ((3, 4), True)]
)
@pytest.mark.parametrize("command", [PINGPONG, CHECK])
def test_a_rail_down_on_all_nodes_or_half(nodes, command, down, one_card):
    four = nodes(4, one_card)
    four.set_state(SECOND, down)
    outcome = four.run(command)
    assert (outcome.code, findings(outcome)) == (1, [f"switch {names(*down)} unreachable {SECOND}"])
    assert outcome.result["faulty"] == []
    assert len(outcome.result["healthy"]) == 4 - len(down)


def test_no_subnet_manager(nodes):
    three = nodes(3)
    for rail in RAILS:
        three.set_state(rail, three.numbers, "2: INIT", "5: LinkUp")
    outcome = three.run(PINGPONG)
    assert (outcome.code, findings(outcome)) == (1, [f"switch {names(1, 2, 3)} unreachable"])
    assert "INIT (LinkUp)" in outcome.stdout
    assert outcome.result["transport"]["rails"] == []


@pytest.mark.parametrize(
    ("command", "also_down", "more"),
    [(PINGPONG, [7], [f"node n07 unreachable {FIRST}"]), (CHECK, [], [])],
)
def test_the_topology_names_a_dead_leaf(nodes, command, also_down, more):
    eight = nodes(8)
    eight.set_state(FIRST, [3, 4, *also_down])
    topology = eight.topology(a=(1, 2), b=(3, 4), c=(5, 6), d=(7, 8))
    outcome = eight.run(f"{command} --rails {FIRST} {topology}")
    assert findings(outcome) == [*more, f"switch b unreachable {FIRST}"]
    assert "affected: n[03-04]" in outcome.stdout


def test_half_of_each_leaf_is_no_switch(nodes):
    four = nodes(4)
    four.set_state(FIRST, [1, 3])
    outcome = four.run(f"{PINGPONG} {four.topology(a=(1, 2), b=(3, 4))}")
    assert findings(outcome) == [f"cluster n01,n03 unreachable {FIRST}"]


def test_the_inventory_takes_neighbours_for_a_leaf(nodes):
    many = nodes(24)
    many.set_state(FIRST, [5, 6, 7, 8, 20])
    outcome = many.run("inventory")
    assert findings(outcome) == [
        f"node n20 mismatch {FIRST}",
        f"switch {names(5, 6, 7, 8)} unreachable {FIRST}",
    ]
    assert f"DOWN, Polling ({FIRST}:1)" in outcome.stdout


@pytest.mark.parametrize("option", ["--expect rails=1", f"--rails {FIRST}"])
def test_a_port_can_be_left_out(nodes, option):
    three = nodes(3)
    three.set_state(SECOND, three.numbers)
    outcome = three.run(f"{PINGPONG} {option}")
    assert (outcome.code, outcome.result["transport"]["rails"]) == (0, [FIRST])
    three.set_state(FIRST, [2])
    assert findings(three.run(f"{PINGPONG} {option}")) == [f"node n02 unreachable {FIRST}"]


def test_a_spare_port_is_a_fault_only_if_it_is_expected(nodes):
    three = nodes(3, one_card=True)
    three.set_state(SECOND, three.numbers)
    outcome = three.run(PINGPONG)
    assert outcome.code == 0
    assert f"{SECOND} (spare)" in outcome.stdout
    outcome = three.run(f"{PINGPONG} --expect rails=2")
    assert findings(outcome) == [f"switch {names(1, 2, 3)} unreachable {SECOND}"]


def test_fewer_rails_than_expected(nodes):
    outcome = nodes(3).run(f"{PINGPONG} --expect rails=3")
    assert findings(outcome) == [f"cluster {names(1, 2, 3)} mismatch"]
    [finding] = outcome.result["findings"]
    assert (finding["measured"], finding["expected"], outcome.result["faulty"]) == (2, 3, [])


def test_a_port_that_libfabric_does_not_offer_is_no_pass(nodes):
    two = nodes(2)
    for number in two.numbers:
        shutil.copytree(two.device(number, FIRST) / "ports", two.device(number, "mlx5_3") / "ports")
        write(two.device(number, FIRST).parents[1] / "infiniband_verbs/abi_version", 6)
    outcome = two.run(f"{PINGPONG} --transport fabric")
    assert (outcome.code, findings(outcome)) == (3, [])
    assert "mlx5_3: libfabric has no provider" in outcome.stdout


def test_a_named_rail_that_nobody_has(nodes):
    outcome = nodes(2).run(f"{PINGPONG} --rails {FIRST},mlx5_7")
    assert (outcome.code, findings(outcome)) == (3, [])
    assert "--rails: no node has a rail mlx5_7" in outcome.stdout
    assert outcome.result["healthy"] == []


def test_a_management_nic_with_rdma_leaves_a_tcp_cluster_healthy(run, clusters, tmp_path):
    two = clusters(2)
    device = tmp_path / "tree/sys/class/infiniband/mlx5_0"
    write(device / "ports/1/state", "4: ACTIVE")
    write(device / "ports/1/link_layer", "Ethernet")
    write(device / "ports/1/gid_attrs/ndevs/0", "eth0")
    write(device.parents[1] / "infiniband_verbs/abi_version", 6)
    write(tmp_path / "tree/sys/class/net/fab0/operstate", "up")
    write(tmp_path / "tree/sys/devices/0000:1a:00.0/class", "0x020000")
    (tmp_path / "tree/sys/class/net/fab0/device").symlink_to("../../../devices/0000:1a:00.0")
    env = {"SHAKEDOWN_SYSROOT": tmp_path / "tree"}
    outcome = run(f"{PINGPONG} --hosts {two.hostlist}", env, via=two.head)
    assert (outcome.code, outcome.result["transport"]["rails"]) == (0, ["fab0"])
    assert "mlx5_0 (for management" in outcome.stdout
