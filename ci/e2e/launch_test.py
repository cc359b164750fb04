"""Every way of starting ranks ends in one report that covers the right hosts."""

import contextlib
import json
import secrets
import signal
import socket

import pytest
from mpi import Mpi
from runner import descendants, wait_until

PINGPONG = "pingpong --mode ring --json"
HOSTS = ["node01", "node02", "node03"]

# Like the real one, it takes the nodes in its own order and gives up a step with a dead node.
SRUN = """#!/bin/bash
while [[ $1 == --* ]]; do [[ $1 != --nodelist=* ]] || list=${1#*=}; shift; done
case $list in
  'node[01-03]') nodes='node03 node02 node01' ;;
  'node[01-02]') nodes='node02 node01' ;;
  *) nodes=$list ;;
esac
for node in $nodes; do
  said=$(ssh "$node" true 2>&1) && continue
  echo "srun: error: Task launch for StepId=7.0 failed on node $node: ${said##*: }"
  exit 1
done
for node in $nodes; do
  ssh "$node" "$(export -p | sed 's/^declare -x/export/' | grep -E '^export (SH|.*SAN_)')
    SLURMD_NODENAME=$node SLURM_LOCALID=0 exec ${*@Q}" &
done
wait
"""


@pytest.fixture
def cluster(clusters):
    return clusters(3)


@pytest.fixture
def slurm(tmp_path):
    """The variables of a batch script."""
    (tmp_path / "srun").write_text(SRUN)
    (tmp_path / "srun").chmod(0o755)
    return {
        "PATH": f"{tmp_path}:/usr/sbin:/usr/bin:/sbin:/bin",
        "SLURM_JOB_ID": 7,
        "SLURM_JOB_NODELIST": "node[01-03]",
        "SLURM_PROCID": 0,
        "SLURM_NTASKS": 3,
    }


def assert_covers(outcome, hosts):
    """It passed, on these hosts, and printed one report."""
    assert outcome.code == 0
    report = json.loads(outcome.stdout)
    assert report["verdict"] == "pass"
    assert sorted(report["hosts"]) == sorted(hosts)


def assert_ranks_cover(ranks, hosts):
    """Rank 0 reports, and the others end well in silence."""
    first, *others = [rank.wait() for rank in ranks]
    assert_covers(first, hosts)
    assert [(other.code, other.stdout) for other in others] == [(0, "")] * len(others)


def assert_names_dead(outcome, host):
    assert outcome.code == 1
    findings = [(found["subjects"], found["fault"]) for found in outcome.result["findings"]]
    assert findings == [([host], "unreachable")]
    assert "No route to host" in outcome.result["findings"][0]["message"]


def test_local_ranks(run):
    outcome = run(f"{PINGPONG} --ranks 3", {"SHAKEDOWN_NODE_NAME": "here"})
    assert_covers(outcome, ["here/0", "here/1", "here/2"])


def test_hosts_keep_the_names_that_the_user_gave(run, cluster):
    hosts = ["node03.lab.example", "node01"]
    assert_covers(run(f"{PINGPONG} --hosts {','.join(hosts)}", via=cluster.head), hosts)


def test_host_file_with_exclusion(run, cluster, tmp_path):
    (tmp_path / "hosts").write_text("node01 slots=8\nnode02\n# spare\nnode03:4\n")
    outcome = run(f"{PINGPONG} --hostfile {tmp_path}/hosts --exclude node02", via=cluster.head)
    assert_covers(outcome, ["node01", "node03"])


def test_ssh_goes_on_without_a_dead_node(run, cluster):
    cluster.fault("dead node02")
    assert_names_dead(run(f"{PINGPONG} --hosts node[01-03]", via=cluster.head), "node02")


def test_library_path_reaches_the_nodes(run, cluster, prefix):
    env = {"LD_LIBRARY_PATH": prefix("libfabric_1_22") / "lib"}
    outcome = run(f"{PINGPONG} --hosts node[01-02]", env, via=cluster.head)
    assert_covers(outcome, HOSTS[:2])
    assert str(env["LD_LIBRARY_PATH"]) in outcome.stdout


@pytest.mark.parametrize("variable", ["PBS_NODEFILE", "LSB_MCPU_HOSTS"])
def test_pbs_and_lsf_allocations(run, cluster, tmp_path, variable):
    (tmp_path / "nodes").write_text("node01\nnode01\nnode02\nnode02\n")
    values = {"PBS_NODEFILE": tmp_path / "nodes", "LSB_MCPU_HOSTS": "node01 2 node02 2"}
    assert_covers(run(PINGPONG, {variable: values[variable]}, via=cluster.on("node01")), HOSTS[:2])


def test_slurm_allocation(run, cluster, slurm):
    assert_covers(run(PINGPONG, slurm, via=cluster.on("node01")), HOSTS)


def test_srun_goes_on_without_a_dead_node(run, cluster, slurm):
    cluster.fault("dead node03")
    assert_names_dead(run(PINGPONG, slurm, via=cluster.on("node01")), "node03")


@pytest.mark.parametrize("transport", ["fabric", "mpi"])
def test_our_mpirun(run, cluster, mpi, transport):
    args = f"{PINGPONG} --hosts node02,node01 --launcher mpirun --transport {transport}"
    assert_covers(run(args, mpi.env(), via=cluster.on("node01")), HOSTS[:2])


@pytest.mark.parametrize("transport", ["fabric", "mpi"])
def test_their_mpirun_needs_no_shared_folder(run, cluster, mpi, transport):
    via = cluster.head + mpi.mpirun(HOSTS[:2]) + ["env", "HOME=/proc/none"]
    assert_covers(run(f"{PINGPONG} --transport {transport}", mpi.env(), via=via), HOSTS[:2])


@pytest.mark.parametrize(
    ("rank", "job"),
    [
        ("RANK", {"WORLD_SIZE": 2, "MASTER_ADDR": "node01", "MASTER_PORT": 29500}),
        ("FLUX_TASK_RANK", {"FLUX_JOB_SIZE": 2, "FLUX_JOB_ID": "f2Lx9"}),
        ("PALS_RANKID", {"SHAKEDOWN_RANKS": 2, "PALS_APID": "6f1c"}),
        ("SLURM_PROCID", {"SLURM_STEP_NUM_TASKS": 2, "SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}),
    ],
)
def test_other_launchers_meet_in_the_home_folder(start, cluster, tmp_path, rank, job):
    ranks = [start(PINGPONG, job | {rank: i}, via=cluster.on(HOSTS[i])) for i in range(2)]
    assert_ranks_cover(ranks, HOSTS[:2])
    assert not list((tmp_path / "home/.cache/shakedown").iterdir())


def test_by_hand(start, tmp_path):
    token = tmp_path / "token"
    token.touch(0o600)
    token.write_text(secrets.token_hex(16) + "\n")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    job = {
        "SHAKEDOWN_COORDINATOR": f"127.0.0.1:{port}",
        "SHAKEDOWN_RANKS": 2,
        "SHAKEDOWN_TOKEN_FILE": token,
    }
    ranks = [
        start(
            f"{PINGPONG} --rails lo", job | {"SHAKEDOWN_RANK": i, "SHAKEDOWN_NODE_NAME": f"pod-{i}"}
        )
        for i in range(2)
    ]
    assert_ranks_cover(ranks, ["pod-0", "pod-1"])


def test_ranks_that_mpi_takes_to_be_alone_are_no_pass(start, prefix):
    """As under the launcher of another MPI than the library's."""
    env = Mpi("mpich", prefix("mpich")).env("lo") | {"WORLD_SIZE": 2, "MASTER_ADDR": "localhost"}
    ranks = [start(f"{PINGPONG} --transport mpi", env | {"RANK": i}) for i in range(2)]
    outcome, _ = [rank.wait() for rank in ranks]
    assert (outcome.code, outcome.result["findings"]) == (3, [])
    assert "MPI's world has 1 rank but the run has 2" in outcome.stdout


def test_hosts_inside_a_launch_is_refused(run):
    outcome = run(f"{PINGPONG} --hosts a,b", {"PMI_RANK": 1, "PMI_SIZE": 2})
    assert (outcome.code, outcome.stdout) == (2, "")
    assert "PMI_RANK" in outcome.stderr


def test_no_rank_outlives_a_killed_coordinator(start, cluster):
    running = start(f"{PINGPONG} --hosts node[01-03] --inject hang:1", via=cluster.head)

    def ranks():
        return [line for line in descendants().values() if line.endswith("/shakedown rank")]

    assert wait_until(lambda: len(ranks()) >= len(HOSTS))
    running.process.kill()
    assert running.wait().code == -signal.SIGKILL


@pytest.fixture
def firewall(cluster):
    """firewall(via, rule...) filters new TCP connections to that machine until the test ends."""
    walled = []

    def set_up(via, *rules):
        script = "add table ip wall; add chain ip wall in { type filter hook input priority 0; }"
        script += "".join(f"; add rule ip wall in tcp flags == syn {rule}" for rule in rules)
        cluster.call(*via[3:], "nft", script)
        walled.append(via)

    yield set_up
    for via in walled:
        cluster.call(*via[3:], "nft", "delete table ip wall")


def assert_untested(outcome, hosts, *words):
    """Nobody is blamed, and the launch says why these were left out."""
    assert (outcome.code, outcome.result["findings"]) == (3, [])
    assert outcome.result["untested"] == hosts
    (reason,) = [row["reason"] for row in outcome.result["checks"] if row["name"] == "launch"]
    assert [word for word in words if word not in reason] == []


def test_a_firewalled_login_node_needs_the_control_port(run, cluster, firewall):
    firewall(cluster.head, "tcp dport != 7373 drop")
    args = f"{PINGPONG} --hosts node[01-03]"
    assert_untested(run(args, via=cluster.head), HOSTS, "10.231.0.254", "--control-port")
    assert_covers(run(f"{args} --control-port 7373", via=cluster.head), HOSTS)


@pytest.mark.parametrize("launcher", ["ssh", "srun"])
def test_a_node_that_the_firewall_keeps_out_is_untested(run, cluster, firewall, slurm, launcher):
    """The coordinator gives up before the rank does, at this timeout."""
    firewall(cluster.head, "ip saddr 10.231.0.3 drop")
    args = f"{PINGPONG} --timeout 3 --launcher {launcher}"
    env = slurm if launcher == "srun" else {"SHAKEDOWN_HOSTS": "node[01-03]"}
    outcome = run(args, env, via=cluster.head)
    assert_untested(outcome, ["node03"], "cannot reach the coordinator", "firewall")
    assert outcome.result["healthy"] == HOSTS[:2]


def test_a_firewall_on_the_first_of_two_nodes_blames_neither(run, cluster, firewall):
    firewall(cluster.on("node01"), "iifname != lo reject")
    outcome = run(f"{PINGPONG} --hosts node[01-02]", via=cluster.on("node01"))
    assert_untested(outcome, HOSTS[:2], "--control-port")


def test_a_launcher_that_fails_here_blames_no_node(run, cluster, tmp_path):
    ssh = cluster.call("head", "sh", "-c", "command -v ssh").strip()
    (tmp_path / "ssh").write_text(
        f'#!/bin/sh\ncase "$*" in *node02*) echo "socket: Too many open files"; exit 255 ;; esac\n'
        f'exec {ssh} "$@"\n'
    )
    (tmp_path / "ssh").chmod(0o755)
    via = [*cluster.head, "sh", "-c", f'PATH={tmp_path}:$PATH exec "$@"', "sh"]
    outcome = run(f"{PINGPONG} --hosts node[01-03]", via=via)
    assert_untested(outcome, ["node02"], "Too many open files", "ulimit -n")
    assert outcome.result["healthy"] == ["node01", "node03"]


def test_too_few_descriptors_are_found_before_any_launch(run):
    outcome = run(f"{PINGPONG} --ranks 600", via=["prlimit", "--nofile=1200"])
    assert (outcome.code, outcome.result["findings"]) == (3, [])
    assert "needs 1264 open files" in outcome.stdout


@contextlib.contextmanager
def further_nics(cluster, addresses):
    """Gives the login node a NIC for each name. It answers for their addresses on any NIC."""
    for name, address in addresses.items():
        script = f"""ip link add {name} type veth peer name to-{name}
            ip addr add {address} dev {name}
            ip link set {name} up; ip link set to-{name} up"""
        cluster.call("head", "sh", "-ec", script)
    try:
        yield
    finally:
        for name in addresses:
            cluster.call("head", "ip", "link", "del", name)


def dry_run_coordinator(run, cluster, options=""):
    outcome = run(f"{PINGPONG} --hosts node[01-02] --dry-run {options}", via=cluster.head)
    return json.loads(outcome.stdout)["coordinator"]


def test_the_one_open_address_of_twelve_is_found(run, cluster, firewall):
    nics = {f"net{i}": f"10.231.0.{200 + i}/32" for i in range(11)}
    firewall(cluster.head, "ip daddr != 10.231.0.210 drop")
    with further_nics(cluster, nics):
        assert dry_run_coordinator(run, cluster).endswith("10.231.0.210, any port")
        assert_covers(run(f"{PINGPONG} --hosts node[01-02]", via=cluster.head), HOSTS[:2])


def test_control_takes_ipoib_only_when_nothing_else_answers(run, cluster, firewall):
    args = "inventory --json --hosts node[01-02]"
    firewall(cluster.head, "ip daddr 10.231.0.254 drop", "ip daddr 10.231.0.200 counter")

    def calls_to_ipoib():
        rules = cluster.call("head", "nft", "list table ip wall")
        return int(rules.split("counter packets ")[1].split()[0])

    with further_nics(cluster, {"ib0": "10.231.0.200/32"}):
        with further_nics(cluster, {"net0": "10.231.0.201/32"}):
            assert_covers(run(args, via=cluster.head), HOSTS[:2])
            assert calls_to_ipoib() == 0
        assert_covers(run(args, via=cluster.head), HOSTS[:2])
        assert calls_to_ipoib() == 2


@pytest.mark.parametrize(("given", "shown"), [("net0", "10.231.0.200"), ("head", "head")])
def test_dry_run_shows_the_control_address(run, cluster, given, shown):
    with further_nics(cluster, {"net0": "10.231.0.200/32"}):
        options = f"--control-address {given} --control-port 7373"
        assert dry_run_coordinator(run, cluster, options) == f"{shown}, port 7373"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("eth9", "no interface of this machine (lo,mgmt)"),
        ("spine0", "is down, or has no address"),
        ("lo", "other nodes cannot reach"),
        ("node02", "is not this machine"),
    ],
)
@pytest.mark.parametrize("dry", ["", "--dry-run"])
def test_a_bad_control_address_is_refused(run, cluster, given, said, dry):
    outcome = run(
        f"{PINGPONG} --hosts node[01-02] --control-address {given} {dry}", via=cluster.head
    )
    assert (outcome.code, outcome.stdout) == (2, "")
    assert "--control-address: " in outcome.stderr
    assert said in outcome.stderr


def test_a_control_port_in_use_is_no_fault_of_a_node(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = run(f"{PINGPONG} --control-port {port}")
    assert (outcome.code, outcome.result["findings"]) == (3, [])
    assert f"--control-port: cannot listen on port {port}: Address already in use" in outcome.stdout


def test_the_control_options_go_into_a_retest(run, cluster):
    options = "--control-address mgmt --control-port 7373"
    outcome = run(f"{PINGPONG} --hosts node[01-03] --inject corrupt:1 {options}", via=cluster.head)
    assert options in outcome.result["findings"][0]["retest"]


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_a_relaunch_keeps_the_control_port(run, cluster, firewall, mpi):
    firewall(cluster.head, "tcp dport != 7373 tcp dport != 7400-7420 drop")
    env = mpi.env() | {"MPIEXEC_PORT_RANGE": "7400:7420"}
    args = f"{PINGPONG} --hosts node[01-03] --transport mpi --inject exit:1 --control-port 7373"
    outcome = run(args, env, via=cluster.head, timeout=120)
    assert "starting again with 2 ranks" in outcome.stderr
    assert (outcome.code, outcome.result["healthy"]) == (1, ["node01", "node03"])


def test_a_launch_that_we_join_takes_the_control_options(start, cluster, firewall):
    firewall(cluster.on("node01"), "iifname eth0 tcp dport != 7373 drop")
    job = {"WORLD_SIZE": 2, "MASTER_ADDR": "node01", "MASTER_PORT": 29500}
    args = f"{PINGPONG} --control-address eth0 --control-port 7373"
    ranks = [start(args, job | {"RANK": i}, via=cluster.on(HOSTS[i])) for i in range(2)]
    assert_ranks_cover(ranks, HOSTS[:2])
