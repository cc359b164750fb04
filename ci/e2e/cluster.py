"""The virtual cluster (ci/vcluster), for tests."""

import os
import shutil
import subprocess

from runner import adopt_orphans

PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
TOOLS = ("ip", "tc", "nft", "unshare", "sysctl", "mount", "hostname")


def why_unavailable():
    """What keeps this machine from running a virtual cluster, or None."""
    if os.geteuid() != 0:
        return "the virtual cluster needs root"
    missing = [tool for tool in TOOLS if shutil.which(tool, path=PATH) is None]
    if missing:
        return f"the virtual cluster needs {', '.join(missing)}"
    trial = subprocess.run(
        ["unshare", "--net", "--mount", "--uts", "ip", "link", "add", "trial", "type", "veth"],
        env={"PATH": PATH},
        capture_output=True,
        text=True,
        timeout=30,
        check=False,
    )
    if trial.returncode != 0:
        return f"the virtual cluster needs network namespaces: {trial.stderr.strip()}"
    return None


class Cluster:
    """Nodes node01..., with a management NIC eth0 and fabric NICs fab0..."""

    def __init__(self, script, name, nodes):
        self._command = ["env", f"VCLUSTER={name}", str(script)]
        self._faulty = False
        self.name = name
        self.hosts = [f"node{number:02}" for number in range(1, nodes + 1)]
        self.hostlist = f"node[01-{nodes:02}]"
        # For run(..., via=): on the login node, where `ssh NODE` works.
        self.head = [*self._command, "head"]

    def on(self, node):
        """For run(..., via=): on that node."""
        return [*self._command, "on", node]

    def call(self, *args):
        """What `vcluster ARGS...` prints."""
        command = [*self._command, *map(str, args)]
        return subprocess.check_output(command, env={"PATH": PATH}, text=True, timeout=120)

    def fault(self, words):
        """Plants a fault until the test ends, as in fault("slow node06 100mbit tx")."""
        self._faulty = True
        adopt_orphans(False)  # or a fault's background loop would count as left behind by a run
        try:
            self.call(*words.split())
        finally:
            adopt_orphans()

    def heal(self):
        if self._faulty:
            self.call("heal")
            self._faulty = False

    def pids(self, node):
        return [int(pid) for pid in self.call("pids", node).split()]
