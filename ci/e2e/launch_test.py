"""Every way of starting ranks ends in one report that covers the right hosts."""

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
for word; do [[ $word != --nodelist=* ]] || list=${word#*=}; done
case $list in
  'node[01-03]') nodes='node03 node02 node01' ;;
  *) nodes=$list ;;
esac
for node in $nodes; do ssh "$node" true || exit 1; done
for node in $nodes; do
  ssh "$node" "$(export -p | sed 's/^declare -x/export/' | grep -E '^export (SH|.*SAN_)')
    SLURMD_NODENAME=$node SLURM_LOCALID=0 exec ${*: -2}" &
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
