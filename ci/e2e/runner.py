"""Runs the binary, and sees to it that no run leaves a process behind."""

import contextlib
import ctypes
import dataclasses
import json
import os
import signal
import subprocess
import time
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
LINGER_SECONDS = 10  # for remote ranks and launchers' daemons to notice that the run is over
SANITIZER_ENV = {
    name: value
    for name, value in os.environ.items()
    if name.endswith(("SAN_OPTIONS", "SAN_SYMBOLIZER_PATH"))
}
# Set by `watch = False` in BUILD.
WATCH_ENV = {name: value for name, value in os.environ.items() if name == "SHAKEDOWN_WATCH"}


def adopt_orphans(adopt=True):
    """Keeps all that a run starts among our descendants, even on the virtual cluster's nodes."""
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "prctl")


def descendants():
    """The command line of each of our living descendants, by process id."""
    children = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            state, parent = (folder / "stat").read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                words = (folder / "cmdline").read_bytes().decode(errors="replace").split("\0")
                children.setdefault(int(parent), {})[int(folder.name)] = " ".join(words).strip()
    found, parents = {}, [os.getpid()]
    while parents:
        generation = children.pop(parents.pop(), {})
        found |= generation
        parents += generation
    return found


def kill_descendants():
    for pid in descendants():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def wait_until(condition, seconds=30):
    """The first true value that `condition` gives, or its last one."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return value


@dataclasses.dataclass(repr=False)
class Outcome:
    code: int
    stdout: str
    stderr: str
    out: Path  # the folder that was given as --out
    result: dict | None  # result.json, if it was written


class Running:
    """A run in the background. `process` is its Popen."""

    def __init__(self, runner, command, env, folder):
        self._runner = runner
        self.folder = folder
        self._command = command
        with open(folder / "stdout", "w") as stdout, open(folder / "stderr", "w") as stderr:
            self.process = subprocess.Popen(
                command,
                env=env,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    def read(self, stream):
        """What it has written so far to "stdout" or "stderr"."""
        return (self.folder / stream).read_text(errors="replace")

    def wait(self, timeout=60):
        """The Outcome. Fails on a hang and, after the last run, on any process that is left."""
        try:
            code = self.process.wait(timeout)
        finally:
            # pytest shows this if the test fails.
            print("$", *self._command, "\n" + self.read("stdout") + self.read("stderr"))
        self._runner.finished(self)
        out = self.folder / "out"
        saved = out / "result.json"
        result = json.loads(saved.read_text()) if saved.exists() else None
        return Outcome(code, self.read("stdout"), self.read("stderr"), out, result)


class Runner:
    def __init__(self, binary, folder):
        self._binary = binary
        self._folder = folder
        self._count = 0
        self._running = set()
        home = folder / "home"
        home.mkdir()
        self._env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(home)}
        self._env |= SANITIZER_ENV | WATCH_ENV

    def start(self, args, env=None, via=(), out=True, program=None):
        """Starts `VIA... shakedown ARGS...` in a new folder, with a bare environment plus `env`.

        `args` is a list, or words in a string. `--out` is added unless it is there or `out` is
        false.
        """
        args = args.split() if isinstance(args, str) else list(args)
        self._count += 1
        folder = self._folder / f"run{self._count}"
        folder.mkdir()
        if out and "--out" not in args:
            args += ["--out", folder / "out"]
        command = [str(word) for word in (*via, program or self._binary, *args)]
        given = {name: str(value) for name, value in (env or {}).items()}
        running = Running(self, command, self._env | given, folder)
        self._running.add(running)
        return running

    def run(self, args, env=None, timeout=60, **how):
        return self.start(args, env, **how).wait(timeout)

    def finished(self, running):
        self._running.discard(running)
        if not self._running:
            wait_until(lambda: not descendants(), LINGER_SECONDS)
            left = descendants()
            assert not left, f"processes were left behind: {left}"
