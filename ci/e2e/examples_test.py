"""The examples for Kubernetes and NHC. What those would provide is played here."""

import secrets
import shutil
import time
from pathlib import Path

import pytest
import yaml
from conftest import WORKSPACE
from runner import SANITIZER_ENV

EXAMPLES = WORKSPACE / "examples"
USUAL_PATIENCE_SECONDS = 15  # for a rank that starts late, without --join-timeout


def manifest():
    """The Service, the Job, and the Job's pod."""
    service, job = yaml.safe_load_all((EXAMPLES / "kubernetes-job.yaml").read_text())
    return service, job, job["spec"]["template"]["spec"]


def test_manifest_holds_together():
    service, job, pod = manifest()
    spec, container = job["spec"], pod["containers"][0]
    values = {row["name"]: row.get("value", "") for row in container["env"]}
    assert all(isinstance(word, str) for word in [*values.values(), *container["args"]])
    assert (service["kind"], service["spec"]["clusterIP"]) == ("Service", "None")
    assert service["spec"]["selector"] == {"job-name": job["metadata"]["name"]}
    assert pod["subdomain"] == service["metadata"]["name"]
    assert (spec["completionMode"], pod["restartPolicy"]) == ("Indexed", "Never")
    assert spec["completions"] == spec["parallelism"] == int(values["SHAKEDOWN_RANKS"])
    mounted = {mount["name"] for mount in container["volumeMounts"]}
    assert mounted == {volume["name"] for volume in pod["volumes"]}


def build_image(root, pod, binary):
    """The /etc and /opt of a pod. As from a kubelet, the token is behind links."""
    container = pod["containers"][0]
    program = root / Path(container["command"][0]).relative_to("/")
    program.parent.mkdir(parents=True)
    program.symlink_to(binary)
    volume = next(volume for volume in pod["volumes"] if "secret" in volume)
    mount = next(row for row in container["volumeMounts"] if row["name"] == volume["name"])
    folder = root / Path(mount["mountPath"]).relative_to("/")
    (folder / "..data").mkdir(parents=True)
    (folder / "token").symlink_to("..data/token")
    (folder / "token").write_text(secrets.token_hex(16) + "\n")
    (folder / "token").chmod(volume["secret"]["defaultMode"])
    (root / "etc/nsswitch.conf").write_text("hosts: files\n")
    (root / "etc/hosts").write_text("")
    shutil.copy("/etc/ld.so.cache", root / "etc")


def test_ranks_with_only_the_manifests_variables(start, clusters, binary, tmp_path):
    _, job, pod = manifest()
    name, container = job["metadata"]["name"], pod["containers"][0]
    cluster = clusters(job["spec"]["completions"])
    root = tmp_path / "image"
    build_image(root, pod, binary)

    def start_pod(index):
        node = cluster.hosts[index]
        fields = {"spec.nodeName": node}
        env = {
            row["name"]: row.get("value") or fields[row["valueFrom"]["fieldRef"]["fieldPath"]]
            for row in container["env"]
        }
        env |= {"JOB_COMPLETION_INDEX": index} | SANITIZER_ENV
        enter = f"""hostname {name}-{index} && mount -n --bind {root}/opt /opt &&
            mount -n --bind {root}/etc /etc && exec env -i "$@" """
        via = [*cluster.on(node), "sh", "-c", enter, "sh", *(f"{k}={v}" for k, v in env.items())]
        args = [*container["args"], "--level", "quick"]  # only to save time
        return start(args, via=via, out=False, program=container["command"][0])

    # Two pods are there before DNS knows of the first, and the last is slow to pull the image.
    others = [start_pod(1), start_pod(2)]
    first = start_pod(0)
    time.sleep(1)
    (root / "etc/hosts").write_text(f"10.231.0.1 {name}-0.{pod['subdomain']}\n")
    time.sleep(USUAL_PATIENCE_SECONDS + 2)
    others.append(start_pod(3))

    outcome = first.wait(200)
    assert outcome.code == 0
    assert "PASS: no faults in 4 nodes" in outcome.stdout
    assert [other.wait().code for other in others] == [0, 0, 0]


# As NHC does, die() passes its message through eval, and a run that ends well resumes the node.
NHC = """
log() { echo "log: $*"; }
die() { local status=$1; shift; eval echo offline: "'$*'"; exit "$status"; }
ONLINE_NODE='echo online'
source "$0"
check_shakedown "$@" && $ONLINE_NODE
"""


@pytest.mark.parametrize(
    ("args", "code", "says"),
    [
        ("inventory", 0, "online"),
        ("inventory --expect gpus=99", 1, "offline: shakedown: FAIL: 1 fault in 1 node: n1 "),
        ("inventory --no-such-option", 0, "log: shakedown: exit status 2"),
        ("pingpong --provider none", 0, "log: shakedown: exit status 3"),
    ],
)
def test_nhc_check(run, binary, args, code, says):
    env = {"PATH": f"{binary.parent}:/usr/bin:/bin", "SHAKEDOWN_NODE_NAME": "n1"}
    via = ["bash", "-c", NHC]
    outcome = run(args, env, via=via, out=False, program=EXAMPLES / "shakedown.nhc")
    assert outcome.code == code
    assert outcome.stdout.startswith(says)
    assert len(outcome.stdout.splitlines()) == 1


def test_nhc_check_believes_no_status_without_a_verdict(run, tmp_path):
    (tmp_path / "shakedown").symlink_to("/bin/false")
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    outcome = run([], env, via=["bash", "-c", NHC], out=False, program=EXAMPLES / "shakedown.nhc")
    assert outcome.stdout.startswith("log: shakedown: exit status 1")


def test_nhc_check_keeps_a_quote_from_eval(run, tmp_path):
    (tmp_path / "shakedown").write_text('#!/bin/sh\necho "FAIL: a GPU\'s \\$HOME"; exit 1\n')
    (tmp_path / "shakedown").chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    outcome = run([], env, via=["bash", "-c", NHC], out=False, program=EXAMPLES / "shakedown.nhc")
    assert outcome.stdout == "offline: shakedown: FAIL: a GPUs $HOME\n"
