"""Real Slurm and sshd on a virtual cluster (ci/vslurm), for tests."""

import subprocess
import time
from pathlib import Path

from cluster import PATH
from runner import adopt_orphans

DAEMONS = [Path("/usr/sbin", name) for name in ("munged", "slurmctld", "slurmd", "sshd")]

# slurm.conf names this for each kind of script. It runs what a test has left for the node, once.
HOOK = """#!/bin/sh
hook=/run/hooks/$SLURMD_NODENAME-${SLURM_SCRIPT_CONTEXT:-health}
/bin/mv "$hook" "$hook.running" 2>/dev/null || exit 0
"$hook.running"
status=$?
echo $status >"$hook.ending"
/bin/mv "$hook.ending" "$hook.status"
exit $status
"""


def patiently(condition, seconds=120):
    """The first true value that `condition` gives. Each try may cost a process."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)
    return value


def write_program(path, text):
    draft = path.with_name("draft")
    draft.write_text(text)
    draft.chmod(0o755)
    draft.replace(path)


class Slurm:
    def __init__(self, script, cluster, binary, hook):
        self.cluster = cluster
        self._command = ["env", f"VCLUSTER={cluster.name}", str(script)]
        self._binary = binary
        # For run(..., via=): on the login node.
        self.head = [*self._command, "head"]
        write_program(hook, HOOK)
        self.call("up", f"HealthCheckProgram={hook}", "HealthCheckInterval=2", f"Prolog={hook}")
        self.folder = Path(self.call("folder").strip())
        self.home = self.folder / "home"
        self._hooks = self.folder / "run/hooks"
        self._hooks.mkdir()
        write_program(self.folder / "bin/logger", f'#!/bin/sh\necho "$*" >>{self.folder}/syslog\n')
        self.install()

    def on(self, node):
        return [*self._command, "on", node]

    def call(self, *args):
        """What `vslurm ARGS...` prints. The daemons that it leaves are no descendants of ours."""
        adopt_orphans(False)
        try:
            command = [*self._command, *map(str, args)]
            return subprocess.check_output(command, env={"PATH": PATH}, text=True, timeout=200)
        finally:
            adopt_orphans()

    def ask(self, *command):
        return self.call("head", *command).strip()

    def install(self, **extra_options):
        """Puts shakedown on every node's PATH. install(node02="--x") adds options on that node."""
        cases = "".join(f'{node}) set -- "$@" {words};; ' for node, words in extra_options.items())
        write_program(
            self.folder / "bin/shakedown",
            f'#!/bin/sh\necho "$(hostname) $1" >>{self.folder}/calls\n'
            f'case $(hostname) in {cases}esac\nexec {self._binary} "$@"\n',
        )
        (self.folder / "calls").write_text("")

    def calls(self):
        """Such as "node01 check", for each use since install()."""
        return sorted((self.folder / "calls").read_text().splitlines())

    def hook(self, node, context, program):
        """Has slurmd run the program once, as the node's "health" check or "prolog_slurmd"."""
        (self._hooks / f"{node}-{context}.status").unlink(missing_ok=True)
        (self._hooks / f"{node}-{context}").symlink_to(program)

    def hook_status(self, node, context):
        status = self._hooks / f"{node}-{context}.status"
        patiently(status.exists)
        return int(status.read_text())

    def submit(self, *args):
        return self.ask("sbatch", "--parsable", f"--chdir={self.home}", *args)

    def job(self, job):
        words = self.ask("scontrol", "--oneliner", "show", "job", job).split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def await_end(self, job):
        patiently(lambda: self.job(job)["JobState"] not in ("PENDING", "RUNNING", "COMPLETING"))
        return self.job(job)

    def reasons(self):
        """Why each node that is drained or down is so."""
        lines = self.ask("sinfo", "--noheader", "--list-reasons", "--Node", "--format=%N %E")
        return dict(line.split(" ", 1) for line in lines.splitlines())

    def reset(self):
        self.cluster.heal()
        self.install()
        self.ask("scancel", "--user=root")
        for node in self.reasons():
            self.ask("scontrol", "update", f"NodeName={node}", "State=RESUME")
        patiently(lambda: self.ask("sinfo", "--noheader", "--format=%t") == "idle")
