"""A virtual cluster whose nodes are emulated machines with Soft-RoCE (ci/vrdma), for tests."""

import subprocess

from cluster import PATH, Cluster
from runner import LINGER_SECONDS, adopt_orphans, wait_until


class RdmaCluster(Cluster):
    """Its rails are rxe0... `cache` is the folder in which vrdma keeps the guests' kernel."""

    def __init__(self, scripts, name, nodes, cache):
        super().__init__(scripts / "vcluster", name, nodes)
        self._vrdma = ["env", f"VCLUSTER={name}", f"SHK_CACHE={cache}", str(scripts / "vrdma")]

    def vrdma(self, *args):
        """What `vrdma ARGS...` prints. The guests that it starts are no descendants of ours."""
        adopt_orphans(False)
        try:
            command = [*self._vrdma, *map(str, args)]
            return subprocess.check_output(command, env={"PATH": PATH}, text=True, timeout=600)
        finally:
            adopt_orphans()

    def port_down(self, node, rail):
        """Until the test ends. `node` may be "all"."""
        self._faulty = True
        self.vrdma("port-down", node, rail)

    def log_in_as_user(self, locked_kib):
        """Until the test ends, ssh logs in as a user who is not root, with that `ulimit -l`."""
        self._faulty = True
        self.vrdma("user", locked_kib)

    def heal(self):
        if self._faulty:
            self.vrdma("heal")
            self._faulty = False

    def no_rank_is_left(self):
        """The runner cannot see the guests' processes."""
        return wait_until(lambda: not self.vrdma("each", "pidof shakedown || :"), LINGER_SECONDS)
