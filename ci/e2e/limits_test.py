"""Our own crash, a resource limit or too short a timeout is exit status 3, and accuses nobody."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from conftest import WORKSPACE
from findings import findings
from runner import descendants, wait_until

HANGING = "pingpong --ranks 3 --inject hang:2 --timeout 60"
SMALL_GPU = "--shape 48x48x16 --size 8K --memory-share 128K"


def under(limit):
    return ["bash", "-c", f'ulimit {limit} && exec "$@"', "bash"]


def gpus(count, faults=""):
    doubles = f"{WORKSPACE}/gpu/mock/cuda:{WORKSPACE}/gpu/mock/nvml"
    return {"LD_LIBRARY_PATH": doubles, "SHK_DOUBLE_GPUS": count, "SHK_DOUBLE_FAULT": faults}


def assert_ours(outcome, words):
    assert (outcome.code, findings(outcome)) == (3, [])
    assert words in " ".join(check.get("reason") or "" for check in outcome.result["checks"])


def last_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[-1])


def start_hanging(start, **how):
    """Gives the run, and the process that works for its last rank."""
    running = start(HANGING, **how)
    assert wait_until(lambda: "pingpong on" in running.read("stderr"))
    return running, last_child(last_child(running.process.pid))


@pytest.mark.parametrize("limit", ["-s 256", "-n 128"])
def test_works_under_a_limit(run, limit):
    assert run("check --level quick", via=under(limit)).code == 0


@pytest.mark.parametrize(
    ("limit", "args", "words"),
    [
        ("-v 200000", "check --level quick", "(under ulimit -v 200000"),
        ("-n 40", "inventory", "ulimit -Hn"),
        ("-t 2", "device burn --duration 60", "CPU time"),
    ],
)
def test_limit_on_the_whole_run(run, limit, args, words):
    assert_ours(run(args, via=under(limit)), words)


def test_a_timeout_too_short_to_meet(run):
    assert_ours(run("pingpong --ranks 3 --inject hang:2 --timeout 0.01"), "too short to meet")
    assert run("inventory --timeout 0.001", gpus(2)).code == 0


def test_limit_on_file_size(run):
    outcome = run("inventory", via=under("-f 1"))
    assert outcome.code == 3
    assert "File too large" in outcome.stderr


@pytest.mark.parametrize(
    ("limit", "words"),
    [("-v 100000", "ulimit -v 100000"), ("-n 12", "ulimit -n 12")],
)
def test_limit_on_one_node(start, tmp_path, limit, words):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "token").write_text("0123456789abcdef0123\n")
    env = {
        "SHAKEDOWN_COORDINATOR": f"127.0.0.1:{port}",
        "SHAKEDOWN_TOKEN_FILE": tmp_path / "token",
        "SHAKEDOWN_RANKS": 3,
    }
    ranks = [
        start(
            "pingpong --provider tcp --sizes 32M",
            env | {"SHAKEDOWN_RANK": rank, "SHAKEDOWN_NODE_NAME": f"node{rank}"},
            via=under(limit) if rank == 2 else (),
        )
        for rank in range(3)
    ]
    outcome = [rank.wait() for rank in ranks][0]
    assert_ours(outcome, words)
    assert "node2" in outcome.result["untested"]


def test_limit_on_processes(run):
    if os.geteuid() != 0:
        pytest.skip("needs root, to become a user who has no other processes")
    # This user can read the checkout, and is still held to the limit.
    keep = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    user = ["setpriv", f"--reuid={3_000_000 + os.getpid()}", *keep]
    for processes in 4, 7:
        outcome = run("check --level quick", via=[*user, *under(f"-u {processes}")])
        assert_ours(outcome, "ulimit -u")


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS])
def test_a_rank_crashes(start, number):
    running, worker = start_hanging(start)
    os.kill(worker, number)
    assert_ours(running.wait(), f"crashed with {number.name}")


@pytest.mark.parametrize("was_for_memory", [False, True])
def test_a_rank_is_killed(start, tmp_path, was_for_memory):
    """The cgroup's count of kills is played here."""
    if subprocess.run(["unshare", "--mount", "true"], check=False).returncode != 0:
        pytest.skip("needs a mount namespace")
    events = tmp_path / "cgroup/memory.events"
    events.parent.mkdir()
    events.write_text("oom 4\noom_kill 4\n")
    mount = f'mount --bind {events.parent} /sys/fs/cgroup && exec "$@"'
    running, worker = start_hanging(start, via=["unshare", "--mount", "sh", "-c", mount, "sh"])
    events.write_text(f"oom 5\noom_kill {4 + was_for_memory}\n")
    os.kill(worker, signal.SIGKILL)
    outcome = running.wait()
    if was_for_memory:
        assert_ours(outcome, "killed it for want of memory")
    else:
        assert outcome.code == 1
        assert "died during pingpong" in outcome.stdout


def test_a_rank_crashes_in_a_collective(start):
    running = start("coll all_reduce --ranks 4 -b 8 -e 8 --inject hang:3 --timeout 60")
    assert wait_until(lambda: "all_reduce" in running.read("stderr"))
    os.kill(last_child(last_child(running.process.pid)), signal.SIGSEGV)
    assert_ours(running.wait(), "crashed with SIGSEGV")


@pytest.mark.parametrize("mpi", ["openmpi"], indirect=True)
def test_a_rank_crashes_under_mpi(start, mpi):
    running = start("coll all_reduce --transport mpi -b 1M -e 1M -n 1000000", mpi.env("lo"))
    assert wait_until(lambda: "all_reduce" in running.read("stderr"))
    os.kill(last_child(last_child(last_child(running.process.pid))), signal.SIGSEGV)
    assert_ours(running.wait(), "crashed with SIGSEGV")


def test_the_coordinator_crashes(start):
    running, _ = start_hanging(start)
    running.process.send_signal(signal.SIGSEGV)
    outcome = running.wait()
    assert (outcome.code, outcome.result["verdict"]) == (3, "incomplete")
    assert "crashed with SIGSEGV" in outcome.stderr


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_the_process_of_one_gpu_ends_once(start, number):
    def workers():
        found = [pid for pid, words in descendants().items() if "device-worker" in words]
        return found if len(found) == 2 else None

    running = start(f"device burn {SMALL_GPU} --duration 2", gpus(2))
    os.kill(wait_until(workers)[0], number)
    assert_ours(running.wait(), f"signal {number.value}")


def test_a_gpu_that_fails_under_a_limit(run):
    args = f"device burn {SMALL_GPU} --duration 0"
    outcome = run(args, gpus(3, "1:crash"), via=under("-v 64000000"))
    assert_ours(outcome, "raise the limit on address space")


def test_a_library_that_is_absent_is_no_limit(run, binary, tmp_path):
    (tmp_path / "all_reduce_perf").symlink_to(binary)
    outcome = run("-b 8 -e 8", via=under("-v 600000"), program=tmp_path / "all_reduce_perf")
    assert outcome.code == 0


@pytest.mark.parametrize("limit", ["-v 200000", "-s 256"])
def test_the_example_for_nhc_drains_no_node(run, binary, limit):
    script = 'log() { :; }; die() { exit "$1"; }; source "$0"; check_shakedown "$@"'
    outcome = run(
        "check --level quick",
        {"PATH": f"{binary.parent}:/usr/bin:/bin"},
        via=[*under(limit), "bash", "-c", script],
        out=False,
        program=WORKSPACE / "examples/shakedown.nhc",
    )
    assert outcome.code == 0
