"""NCCL and --memory device, with the doubles of CUDA and NCCL and the strict libfabric."""

import os
import re
from pathlib import Path

import pytest

WORKSPACE = Path(os.environ["TEST_SRCDIR"]) / os.environ["TEST_WORKSPACE"]
CUDA = "gpu/mock/cuda"
NCCL = "transport/mock/nccl"
NVML = "gpu/mock/nvml"
STRICT = "transport/mock/fabric"
PATHS = pytest.mark.parametrize("path", ["--transport nccl", "--memory device"])


def doubles(*folders, gpus=1, **more):
    path = ":".join(str(WORKSPACE / folder) for folder in (CUDA, *folders))
    return {"LD_LIBRARY_PATH": path, "SHK_DOUBLE_GPUS": gpus, "SHK_DOUBLE_MEMORY_MIB": 64} | more


def findings(outcome, *keys):
    return [tuple(map(finding.get, keys)) for finding in outcome.result["findings"]]


@pytest.fixture
def strict(prefix):
    """strict(PROVIDER) is the environment of two GPUs behind the wrapper."""
    real = prefix("libfabric") / "lib/libfabric.so.1"
    return lambda plays: doubles(STRICT, gpus=2, SHK_STRICT_PLAYS=plays, SHK_STRICT_LIBFABRIC=real)


@pytest.fixture
def four(clusters):
    return clusters(4)


@pytest.fixture
def on_four(four, run):
    def launch(args, **how):
        env = doubles(NCCL, NVML, NCCL_SOCKET_IFNAME="fab0", **how)
        return run(f"{args} --hosts {four.hostlist}", env, via=four.head)

    return launch


@PATHS
def test_without_a_gpu_nothing_is_tested(run, path):
    outcome = run(f"pingpong --local --ranks 2 {path}", doubles(NCCL, CUDA_VISIBLE_DEVICES=""))
    assert outcome.code == 3
    assert "needs a GPU" in outcome.stdout


@pytest.mark.parametrize(
    ("env", "reason"), [({}, "2 ranks share 1 GPU"), ({"CUDA_VISIBLE_DEVICES": 0}, "Duplicate GPU")]
)
def test_ranks_that_share_a_gpu_are_refused_and_not_blamed(run, env, reason):
    outcome = run("pingpong --local --ranks 2 --transport nccl", doubles(NCCL, **env))
    assert (outcome.code, findings(outcome)) == (3, [])
    assert reason in outcome.stdout


@pytest.mark.parametrize(
    ("plays", "rail", "gpudirect"),
    [("verbs", "mlx5_2", True), ("cxi", "cxi0", True), ("efa", "efa_0", False)],
)
def test_device_memory_is_direct_where_it_can_be(run, strict, plays, rail, gpudirect):
    env = strict(plays) | ({} if gpudirect else {"SHK_STRICT_NO_GPUDIRECT": "all"})
    outcome = run(f"pingpong --local --ranks 2 --memory device --rails {rail} --sizes 0,8,4k", env)
    assert outcome.code == (0 if gpudirect else 3)
    assert ("GPUDirect RDMA was not tested" in outcome.stdout) != gpudirect
    assert outcome.result["transport"]["memory"] == "device"
    assert outcome.result["transport"]["staged"] != gpudirect
    assert ("staged through the host" in outcome.stdout) != gpudirect
    assert outcome.result["pingpong"][0]["bytes_checked"] > 0


def test_direct_transfers_carry_what_is_on_the_gpu(run, strict):
    env = strict("verbs") | {"SHK_DOUBLE_FAULT": "1:flip"}
    outcome = run("pingpong --local --ranks 2 --memory device --rails mlx5_2", env)
    assert findings(outcome, "fault") == [("corrupt",)]


@pytest.mark.parametrize(
    ("path", "rail"), [("--transport nccl", "nccl"), ("--memory device --rails fab0", "fab0")]
)
def test_a_slow_node_is_named(four, on_four, path, rail):
    four.fault("slow node03 100mbit tx")
    outcome = on_four(f"pingpong {path} --sizes 8 --watch 0")
    assert findings(outcome, "subjects", "fault", "rail", "device") == [
        (["node03"], "slow", rail, 0)
    ]
    assert path in outcome.result["findings"][0]["retest"].replace(" --sizes 8 --watch 0", "")


def test_a_corrupting_node_is_named_over_nccl(four, on_four):
    four.fault("corrupt node02 20")
    outcome = on_four("pingpong --transport nccl --sizes 8 --mode ring")
    assert findings(outcome, "subjects", "fault", "rail") == [(["node02"], "corrupt", "nccl")]


def test_each_gpu_has_a_turn_and_a_bad_nic_is_one_finding(four, on_four):
    four.fault("corrupt node02 20")
    faults = {"gpus": 2, "SHK_DOUBLE_FAULT": "node04:1:flip"}
    outcome = on_four("pingpong --memory device --rails fab0 --sizes 8 --mode ring", **faults)
    assert [row["rail"] for row in outcome.result["pingpong"]] == ["fab0/gpu0", "fab0/gpu1"]
    assert sorted(findings(outcome, "subjects", "fault", "rail", "device")) == [
        (["node02"], "corrupt", "fab0", None),
        (["node04"], "corrupt", "fab0", 1),
    ]


def test_busy_gpus_are_left_alone(on_four):
    planted = "node02:0:exclusive,node03:1:busy,node03:1:flip,node04:0:mps"
    args = "pingpong --memory device --rails fab0 --sizes 8"
    outcome = on_four(args, gpus=2, SHK_DOUBLE_FAULT=planted)
    assert (outcome.code, findings(outcome)) == (0, [])
    assert [row["pairs_measured"] for row in outcome.result["pingpong"]] == [3, 3]
    assert "node02 GPU 0: skipped, busy" in outcome.stdout


@pytest.mark.parametrize(("planted", "code"), [("0:exclusive", 0), ("0:busy,1:busy", 3)])
def test_ranks_of_one_host_take_idle_gpus(run, planted, code):
    env = doubles(NVML, gpus=2, SHK_DOUBLE_FAULT=planted)
    outcome = run("pingpong --local --ranks 2 --memory device --sizes 8", env)
    assert (outcome.code, findings(outcome)) == (code, [])
    assert ("not busy" in outcome.stdout) == (code == 3)


@pytest.mark.parametrize(
    ("args", "seconds"),
    [("pingpong --ranks 2 --sizes 8", 2), ("coll all_reduce -g 2 -b 1k -e 1k -n 1 -w 0", 5)],
)
def test_nccl_may_be_slow_to_start(run, args, seconds):
    env = doubles(NCCL, gpus=2, SHK_DOUBLE_NCCL_START=seconds)
    outcome = run(f"{args} --local --transport nccl --timeout 1", env)
    assert (outcome.code, outcome.result["notes"]) == (0, [])


def test_the_partner_of_a_lost_rank_gets_out_even_if_nccl_does_not(on_four):
    args = "pingpong --transport nccl --sizes 8 --inject hang:2 --timeout 2"
    outcome = on_four(args, SHK_DOUBLE_NCCL_STUCK_ABORT=1)
    assert findings(outcome, "subjects", "fault") == [(["node03"], "unreachable")]
    assert outcome.result["pingpong"][0]["pairs_measured"] == 3


def test_the_style_of_nccl_tests_prefers_nccl(run, tmp_path):
    args = "coll all_reduce --style nccl-tests --local -g 2 -n 2 -w 1"
    outcome = run(f"{args} -b 1k -e 1k", doubles(NCCL, gpus=2))
    assert (outcome.code, outcome.result["transport"]["backend"]) == (0, "nccl")
    assert "device  1 [0000:11:00] Test double" in outcome.stdout

    outcome = run(f"{args} -b 40M -e 40M", doubles(NCCL, gpus=2))
    assert outcome.code == 3
    assert "of GPU memory" in outcome.stdout

    outcome = run(f"{args} -b 1k -e 1k", doubles(NCCL, gpus=1))
    assert outcome.code == 3
    assert "2 ranks share 1 GPU" in outcome.stdout

    outcome = run(f"{args} -b 1k -e 1k", doubles(NCCL, CUDA_VISIBLE_DEVICES=""))
    assert (outcome.code, outcome.result["transport"]["backend"]) == (0, "fabric")
    assert "NCCL was not used" in outcome.stdout

    (tmp_path / "libnccl.so.2").touch()  # hides any that this machine has, and cannot be loaded
    outcome = run(f"{args} -b 1k -e 1k", doubles(tmp_path, gpus=2))
    assert (outcome.code, findings(outcome)) == (3, [])
    assert "libnccl.so.2" in outcome.stdout


@pytest.mark.parametrize(("drill", "fault"), [("corrupt", "corrupt"), ("hang", "unreachable")])
def test_collectives_over_nccl_name_the_node(on_four, drill, fault):
    args = "coll all_reduce --transport nccl -g 2 -b 4k -e 4k -n 1 -w 0 --timeout 2"
    outcome = on_four(f"{args} --inject {drill}:5", gpus=2)
    assert findings(outcome, "subjects", "fault") == [(["node03"], fault)]


@pytest.mark.parametrize("name", ["all_reduce", "alltoall"])
def test_graphs_are_launched_and_verified(run, binary, name):
    def perf(launches, **more):
        args = f"-g 2 -b 8k -e 8k -n 3 -m 2 -w 0 -d half -G {launches}"
        return run(args, doubles(NCCL, gpus=2, **more), program=binary.parent / f"{name}_perf_mpi")

    outcome = perf(70)
    assert (outcome.code, outcome.result["notes"]) == (0, [])
    assert "graph: 70" in outcome.stdout
    (row,) = outcome.result["collectives"]
    # On two ranks and in two placements: the launches, and a check.
    assert (row["wrong"], row["bytes_received"]) == (0, 4 * 8192 * (70 * 6 + 1))
    assert perf(0, SHK_DOUBLE_FAULT="1:idle-graph").code == 0
    assert findings(perf(1, SHK_DOUBLE_FAULT="1:idle-graph"), "fault") == [("corrupt",)]


def test_a_graph_that_hangs_is_destroyed_before_the_abort(run):
    args = "coll all_reduce --transport nccl -g 3 -e 4k -n 2 -w 0 -G 2 --timeout 1 --inject hang:1"
    outcome = run(args, doubles(NCCL, gpus=3))
    assert findings(outcome, "fault") == [("unreachable",)]
    assert [row["ranks"] for row in outcome.result["collectives"]] == [2]


def test_nccl_tests_leave_out_the_sizes_that_do_not_fit(run, binary):
    outcome = run(
        "-g 1 -b 1M -e 8G -f 64 -n 1", doubles(NCCL), program=binary.parent / "all_reduce_perf"
    )
    assert (outcome.code, [row["bytes"] for row in outcome.result["collectives"]]) == (0, [1 << 20])
    assert "lowered to 1 MiB" in outcome.stdout


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"], indirect=True)
def test_each_launched_process_stands_for_its_gpus(run, four, mpi, binary):
    own = doubles(NCCL, gpus=2, NCCL_SOCKET_IFNAME="fab0")
    via = four.head + mpi.mpirun(four.hosts[:2]) + ["env", *(f"{k}={v}" for k, v in own.items())]
    program = binary.parent / "all_reduce_perf_mpi"
    outcome = run("-b 1k -e 1k -f 2 -g 2 -n 2", mpi.env(), via=via, program=program)
    assert (outcome.code, outcome.result["healthy"]) == (0, four.hosts[:2])
    ranks = re.findall(r"Rank +(\d) .* on +(\S+) device +(\d)", outcome.stdout)
    assert ranks == [(str(rank), four.hosts[rank // 2], str(rank % 2)) for rank in range(4)]
