"""Debian's real Slurm and sshd, with the examples as they are shipped."""

import contextlib
import json
import os
import signal
import sys

import pytest
from cluster import Cluster
from conftest import WORKSPACE
from findings import findings
from runner import Outcome
from vslurm import DAEMONS, Slurm, patiently, write_program

HEALTH_CHECK = (WORKSPACE / "examples/slurm-health-check").resolve()
ACCEPTANCE = (WORKSPACE / "examples/acceptance.sbatch").resolve()
HOSTS = ["node01", "node02", "node03", "node04"]
# The machine may be busy, and no test here is about a short timeout.
PATIENT = {"SHAKEDOWN_TIMEOUT": 20}


@pytest.fixture(scope="module")
def standing_slurm(standing_clusters, binary, tmp_path_factory):
    if missing := [str(daemon) for daemon in DAEMONS if not daemon.exists()]:
        pytest.skip(f"real Slurm needs {', '.join(missing)}")
    cluster = Cluster(WORKSPACE / "ci/vcluster", f"slurm{os.getpid()}", len(HOSTS))
    standing_clusters["slurm"] = cluster
    cluster.call("up", len(HOSTS))
    slurm = Slurm(WORKSPACE / "ci/vslurm", cluster, binary, tmp_path_factory.mktemp("s") / "hook")
    yield slurm
    slurm.call("down")
    assert not slurm.folder.exists()


@pytest.fixture
def slurm(standing_slurm):
    standing_slurm.reset()
    return standing_slurm


def assert_passes_on(outcome, hosts):
    assert (outcome.code, outcome.result["verdict"]) == (0, "pass")
    assert sorted(outcome.result["hosts"]) == hosts


def accept(slurm, *options):
    return slurm.submit("--nodes=4", ACCEPTANCE, "--timeout", "10", *options)


def acceptance_outcome(slurm, job):
    ended = slurm.await_end(job)
    log = (slurm.home / f"shakedown-{job}.log").read_text()
    print(log)
    assert (ended["JobState"], ended["ExitCode"]) == ("FAILED", "1:0")
    out = slurm.home / f"shakedown-{job}"
    return Outcome(1, log, "", out, json.loads((out / "result.json").read_text()))


def test_sbatch_of_the_example_names_the_slowed_node(slurm):
    slurm.cluster.fault("slow node03 100mbit tx")
    outcome = acceptance_outcome(slurm, accept(slurm, "--duration", "0.1"))
    assert findings(outcome) == ["node node03 slow fab0 tx"]
    assert "4 ranks (srun)" in outcome.stdout


def test_srun_check(run, slurm):
    outcome = run("check", PATIENT, timeout=120, via=[*slurm.head, "srun", "--nodes=4"])
    assert_passes_on(outcome, HOSTS)
    assert outcome.stdout.count("PASS") == 1


def test_srun_with_pmi_needs_no_shared_folder(run, slurm):
    via = [*slurm.head, "srun", "--nodes=4", "--mpi=pmi2", "env", "HOME=/proc/none"]
    assert_passes_on(run("inventory", PATIENT, via=via), HOSTS)


def test_launcher_srun_outside_a_job(run, slurm):
    outcome = run("inventory --launcher srun --hosts node[02-04]", PATIENT, via=slurm.head)
    assert_passes_on(outcome, HOSTS[1:])


def batch(slurm, tmp_path, request, command):
    """Runs a batch job. Gives its result, and the GPUs and CPUs of each node's rank."""
    share = "$CUDA_VISIBLE_DEVICES/$SLURM_CPUS_ON_NODE"
    write_program(tmp_path / "record", f"#!/bin/sh\necho {share} >{tmp_path}/$SLURMD_NODENAME\n")
    script = f"SLURM_TASK_PROLOG={tmp_path}/record {command} --timeout 20 --out {tmp_path}/out"
    write_program(tmp_path / "job", f"#!/bin/sh\n{script}\n")
    job = slurm.submit(f"--output={tmp_path}/log", *request.split(), tmp_path / "job")
    ended = slurm.await_end(job)
    print((tmp_path / "log").read_text())
    assert ended["ExitCode"] == "0:0"
    seen = {path.name: path.read_text().strip() for path in tmp_path.glob("node*")}
    return json.loads((tmp_path / "out/result.json").read_text()), seen


@pytest.mark.parametrize(
    ("request_", "options", "shares"),
    [
        ("-N2 --exclusive", "", ["0,1/4", "0,1/4"]),
        ("-N2 --ntasks-per-node=2 --gpus-per-task=1 -c2", "", ["0,1/4", "0,1/4"]),
        ("-N2 --gpus=4 --ntasks-per-gpu=1", "", ["0,1/2", "0,1/2"]),
        ("-N3 --gpus=6", "--exclude node03", ["0,1/1", "0,1/1"]),
        ("-N2 --gpus-per-node=1 : -N1 --gpus-per-node=2 -c3", "", ["0,1/3", "0/1", "0/1"]),
    ],
)
def test_ranks_get_all_that_the_job_holds(slurm, tmp_path, request_, options, shares):
    result, seen = batch(slurm, tmp_path, request_, f"SLURM_EXACT=1 shakedown inventory {options}")
    assert sorted(result["hosts"]) == sorted(seen)
    assert sorted(seen.values()) == shares


def test_nodes_with_unequal_shares_all_take_part(slurm, tmp_path):
    """Whether the richer node gets both its GPUs depends on the version of Slurm."""
    result, seen = batch(slurm, tmp_path, "-N2 --gpus=3", "shakedown inventory")
    assert len(result["hosts"]) == 2
    assert sorted(seen.values()) in (["0,1/1", "0/1"], ["0/1", "0/1"])


@pytest.mark.parametrize("prolog", ["--task-prolog", "--prolog"])
def test_a_prolog_is_local_and_the_tasks_after_it_are_not(run, slurm, tmp_path, prolog):
    script = tmp_path / "prolog"
    write_program(script, f"#!/bin/sh\nshakedown inventory 2>>{tmp_path}/said >/dev/null\n")
    via = [*slurm.head, "srun", "--nodes=2", "--nodelist=node[01-02]", f"{prolog}={script}"]
    assert_passes_on(run("inventory", PATIENT, via=via), HOSTS[:2])
    assert "(local)" in (tmp_path / "said").read_text()
    assert "(srun)" not in (tmp_path / "said").read_text()


def check_health(slurm, nodes):
    for node in nodes:
        slurm.hook(node, "health", HEALTH_CHECK)
    return [slurm.hook_status(node, "health") for node in nodes]


def test_health_check_drains_on_a_fault_and_on_nothing_else(run, slurm):
    usage, unfinished = "--no-such-option", "--budget 1ms"
    assert run(f"check --local {usage}").code == 2
    assert run(f"check --local {unfinished}").code == 3
    slurm.install(node02="--inject corrupt:1", node03=usage, node04=unfinished)
    assert check_health(slurm, HOSTS) == [0, 1, 0, 0]
    assert slurm.calls() == [f"{node} check" for node in HOSTS]
    reasons = slurm.reasons()
    assert list(reasons) == ["node02"]
    assert reasons["node02"].startswith("shakedown: ")
    assert "node02/1" in reasons["node02"]
    assert all(f"exit status {code}" in (slurm.folder / "syslog").read_text() for code in (2, 3))


def test_health_check_spares_a_job_and_keeps_another_reason(slurm):
    job = slurm.submit("--nodelist=node01", "--wrap", "touch running-$SLURM_JOB_ID; sleep 300")
    patiently((slurm.home / f"running-{job}").exists)
    slurm.ask("scontrol", "update", "NodeName=node01", "State=DRAIN", "Reason=new fans")
    slurm.install(node01="--expect gpus=99")
    assert check_health(slurm, ["node01"]) == [1]
    assert slurm.calls() == ["node01 inventory"]
    assert slurm.reasons() == {"node01": "new fans"}
    assert slurm.job(job)["JobState"] == "RUNNING"


def test_prolog_keeps_the_job_off_a_faulty_node(slurm):
    slurm.install(node02="--expect gpus=99")
    slurm.hook("node02", "prolog_slurmd", HEALTH_CHECK)
    job = slurm.submit("--nodelist=node02", "--wrap", "touch ran-$SLURM_JOB_ID")
    assert slurm.hook_status("node02", "prolog_slurmd") == 1
    patiently(lambda: slurm.job(job)["JobState"] == "PENDING")
    assert not (slurm.home / f"ran-{job}").exists()
    assert slurm.calls() == ["node02 check"]
    reasons = slurm.reasons()
    assert list(reasons) == ["node02"]
    assert "99 were expected" in reasons["node02"]


def test_pbs_example_through_real_ssh(run, slurm, tmp_path):
    (tmp_path / "nodes").write_text("".join(f"{node}.lab.example\n" * 2 for node in HOSTS[:3]))
    job = {"PBS_NODEFILE": tmp_path / "nodes", "PBS_O_WORKDIR": tmp_path, "PBS_JOBID": "12.head"}
    job["PBS_O_PATH"] = "/usr/local/bin:/usr/bin"
    env = job | PATIENT | {"SHAKEDOWN_LEVEL": "quick"}
    script = WORKSPACE / "examples/acceptance.pbs"
    outcome = run([], env, timeout=120, via=slurm.on("node01"), out=False, program=script)
    outcome.result = json.loads((tmp_path / "shakedown-12/result.json").read_text())
    assert_passes_on(outcome, [f"{node}.lab.example" for node in HOSTS[:3]])


@pytest.fixture
def troubled_logins(slurm):
    """Every login chatters, node02 has no sshd, and node04's key is not known."""
    known_hosts = slurm.home / ".ssh/known_hosts"
    keys = known_hosts.read_text()
    known_hosts.write_text(keys.replace("node04", "other"))
    (slurm.home / ".bashrc").write_text("echo Welcome; echo 'quota: 97%' >&2; touch ~/greeted\n")
    slurm.call("stop", "node02", "sshd")
    yield
    slurm.call("start", "node02", "sshd")
    (slurm.home / ".bashrc").unlink()
    known_hosts.write_text(keys)


@pytest.mark.usefixtures("troubled_logins")
def test_ssh_names_the_nodes_that_it_cannot_enter(run, slurm):
    outcome = run("pingpong --launcher ssh --hosts node[01-04] --json", PATIENT, via=slurm.head)
    assert findings(outcome) == ["node node02 unreachable"]
    assert "Connection refused" in outcome.result["findings"][0]["message"]
    # A key that the login node lacks says nothing about the node.
    assert (outcome.result["untested"], outcome.result["healthy"]) == (
        ["node04"],
        ["node01", "node03"],
    )
    assert "Host key verification failed" in outcome.result["checks"][0]["reason"]
    assert (slurm.home / "greeted").exists()
    assert json.loads(outcome.stdout)["verdict"] == "fail"


def inventory_after(slurm, tmp_path, trouble, variables=""):
    """Runs `inventory` in a job of all nodes once `trouble()` has been called. Gives its status,
    its result, and each rank's step."""
    note = f"echo $SLURM_STEP_ID >{tmp_path}/step-$SLURMD_NODENAME"
    write_program(tmp_path / "note", f'#!/bin/sh\n[ -z "$SHAKEDOWN_TICKET" ] || {note}\n')
    # Slurm holds a job's first step back once it has noticed that a node does not respond.
    script = f"""cd {tmp_path}; srun true; touch begun; until [ -e go ]; do sleep 0.1; done
        SLURM_TASK_PROLOG={tmp_path}/note SHAKEDOWN_TIMEOUT=20 {variables} \\
            shakedown inventory --out . >log 2>&1
        echo $? >ending; mv ending status"""
    slurm.submit("--nodes=4", "--no-kill", "--wrap", script)
    patiently((tmp_path / "begun").exists)
    trouble()
    (tmp_path / "go").touch()
    patiently((tmp_path / "status").exists)
    print((tmp_path / "log").read_text())
    steps = {path.name[5:]: path.read_text() for path in tmp_path.glob("step-*")}
    result = json.loads((tmp_path / "result.json").read_text())
    return int((tmp_path / "status").read_text()), result, steps


def assert_one_step_without(node, status, result, steps):
    assert status == 1
    assert [(row["subjects"], row["fault"]) for row in result["findings"]] == [
        ([node], "unreachable")
    ]
    assert sorted(steps) == result["healthy"] == [host for host in HOSTS if host != node]
    assert len(set(steps.values())) == 1


@pytest.mark.parametrize("state", [None, "NoResp", "DOWN"])
def test_a_node_that_slurm_cannot_reach_stops_no_other(slurm, tmp_path, state):
    """Before Slurm has noticed, once it has, and after SlurmdTimeout."""

    def trouble():
        slurm.call("stop", "node02", "slurmd")
        if state is not None:
            slurm.ask("scontrol", "update", "NodeName=node02", f"State={state}", "Reason=no power")

    try:
        ran = inventory_after(slurm, tmp_path, trouble)
    finally:
        slurm.call("start", "node02", "slurmd")
    assert_one_step_without("node02", *ran)


def test_a_node_that_hangs_at_a_task_stops_no_other(slurm, tmp_path):
    hang = '#!/bin/sh\n[ "$SLURMD_NODENAME" != node04 ] || exec sleep 100\n'
    write_program(tmp_path / "hang", f"{hang}exec {tmp_path}/note\n")
    lead = f"SLURM_TASK_PROLOG={tmp_path}/hang SHAKEDOWN_TIMEOUT=6 SHAKEDOWN_JOIN_TIMEOUT=18"
    assert_one_step_without("node04", *inventory_after(slurm, tmp_path, lambda: None, lead))


def test_a_node_with_a_slow_prolog_is_waited_for(slurm, tmp_path):
    write_program(tmp_path / "slow", "#!/bin/sh\nsleep 20\n")
    slurm.hook("node02", "prolog_slurmd", tmp_path / "slow")
    # A site with such a prolog must allow for it, or srun itself gives the node up.
    conf = (slurm.folder / "slurm/slurm.conf").read_text()
    (tmp_path / "slurm.conf").write_text(conf + "BatchStartTimeout=100\n")
    script = f"SLURM_CONF={tmp_path}/slurm.conf shakedown inventory"
    job = slurm.submit("--nodes=2", "--nodelist=node[01-02]", "--wrap", script)
    assert slurm.await_end(job)["ExitCode"] == "0:0"
    assert slurm.hook_status("node02", "prolog_slurmd") == 0


def test_slow_slurm_still_gets_one_step(slurm, tmp_path):
    write_program(tmp_path / "slow", "#!/bin/sh\nsleep 7\n")
    status, _, steps = inventory_after(
        slurm, tmp_path, lambda: None, f"SLURM_PROLOG={tmp_path}/slow"
    )
    assert (status, sorted(steps), len(set(steps.values()))) == (0, HOSTS, 1)


def test_srun_without_ports_blames_no_node(slurm, tmp_path):
    conf = (slurm.folder / "slurm/slurm.conf").read_text()
    (tmp_path / "slurm.conf").write_text(conf + "SrunPortRange=60001-60005\n")
    hold = "import socket, sys, subprocess; "
    hold += "held = [socket.create_server(('', port)) for port in range(60001, 60006)]; "
    hold += "sys.exit(subprocess.call(sys.argv[1:]))"
    lead = f'SLURM_CONF={tmp_path}/slurm.conf {sys.executable} -c "{hold}"'
    status, result, steps = inventory_after(slurm, tmp_path, lambda: None, lead)
    assert (status, result["findings"], result["untested"], steps) == (3, [], HOSTS, {})
    assert "SrunPortRange" in result["checks"][0]["reason"]


def test_a_node_lost_in_mid_run_does_not_end_the_job(slurm):
    job = accept(slurm, "--level", "quick")
    log = slurm.home / f"shakedown-{job}.log"
    patiently(lambda: log.exists() and "inventory of" in log.read_text())
    slurm.cluster.fault("dead node03")
    for pid in slurm.cluster.pids("node03"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    # What Slurm would do by itself after SlurmdTimeout.
    slurm.ask("scontrol", "update", "NodeName=node03", "State=DOWN", "Reason=no power")
    try:
        outcome = acceptance_outcome(slurm, job)
    finally:
        slurm.cluster.heal()
        for daemon in ("slurmd", "sshd"):
            slurm.call("start", "node03", daemon)
    assert findings(outcome) == ["node node03 unreachable"]
    assert "healthy: node[01-02,04]" in outcome.stdout
    assert outcome.result["collectives"]
