"""Only holders of the token join or command a run. Everything here is on loopback."""

import contextlib
import re
import secrets
import socket
import struct
import threading
from pathlib import Path

import pytest
from findings import findings
from runner import descendants, wait_until

HELLO, WELCOME, REFUSAL, STEP, REPLY, KEY, STREAM = 1, 2, 3, 5, 6, 64, 65


def frame(kind, body):
    return struct.pack("<II", len(body), kind) + body


def kind_of(whole):
    return struct.unpack_from("<I", whole, 4)[0]


def frames(connection):
    connection.settimeout(60)
    with contextlib.suppress(OSError), connection.makefile("rb") as stream:
        while len(header := stream.read(8)) == 8:
            yield header + stream.read(struct.unpack_from("<I", header)[0])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def call(port):
    def attempt():
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port))

    return wait_until(attempt)


@pytest.fixture
def serve():
    """serve(answer) listens, calls answer(connection) for each caller, and gives the port."""
    listener = socket.create_server(("127.0.0.1", 0))

    def accept(answer):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=answer, args=listener.accept()[:1], daemon=True).start()

    def listen(answer):
        threading.Thread(target=accept, args=[answer], daemon=True).start()
        return listener.getsockname()[1]

    yield listen
    with contextlib.suppress(OSError):
        listener.shutdown(socket.SHUT_RDWR)
    listener.close()


class Job:
    """Ranks of `inventory` that are started by hand, each as a node of its own."""

    def __init__(self, start, folder):
        self._start = start
        self.port = free_port()
        self.token = secrets.token_hex(16)
        self._file = folder / "token"
        self._file.write_text(self.token + "\n")

    def rank(self, rank, port=None):
        env = {
            "SHAKEDOWN_COORDINATOR": f"127.0.0.1:{port or self.port}",
            "SHAKEDOWN_TOKEN_FILE": self._file,
            "SHAKEDOWN_RANK": rank,
            "SHAKEDOWN_RANKS": 3,
            "SHAKEDOWN_NODE_NAME": f"node{rank}",
        }
        return self._start("inventory --timeout 30", env)


@pytest.fixture
def job(start, tmp_path):
    return Job(start, tmp_path)


def run_through_relay(job, serve, change=lambda whole, seen: whole):
    """Rank 2's frames, both ways, go through `change`. Gives the outcome and the frames."""
    seen = []

    def copy(source, target, from_rank):
        for whole in frames(source):
            changed = change(whole, seen)
            seen.append((from_rank, whole))
            with contextlib.suppress(OSError):
                target.sendall(changed)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def relay(rank):
        with rank, call(job.port) as coordinator:
            back = threading.Thread(target=copy, args=[coordinator, rank, False])
            back.start()
            copy(rank, coordinator, True)
            back.join()

    ranks = [job.rank(0), job.rank(1), job.rank(2, serve(relay))]
    return [rank.wait() for rank in ranks][0], seen


def test_a_listener_learns_nothing_and_cannot_replay(job, serve):
    outcome, seen = run_through_relay(job, serve)
    assert outcome.code == 0
    assert {STEP, REPLY} <= {kind_of(whole) for _, whole in seen}
    heard = b"".join(whole for _, whole in seen)
    for secret in (job.token.encode(), bytes.fromhex(job.token), b"node2"):
        assert secret not in heard

    ranks = [job.rank(0), job.rank(1)]
    with call(job.port) as replay:
        replay.sendall(b"".join(whole for from_rank, whole in seen if from_rank))
        assert [kind_of(whole) for whole in frames(replay)] in ([KEY], [KEY, STREAM])
    ranks.append(job.rank(2))
    assert [rank.wait().code for rank in ranks] == [0, 0, 0]


def earlier(seen, kind):
    return next(whole for _, whole in seen if kind_of(whole) == kind)


@pytest.mark.parametrize(
    ("kind", "change", "way"),
    [
        (STEP, lambda whole, seen: whole[:-1] + bytes([whole[-1] ^ 1]), "to"),
        (STEP, lambda whole, seen: b"", "to"),
        (STEP, lambda whole, seen: earlier(seen, HELLO), "to"),
        (REPLY, lambda whole, seen: earlier(seen, HELLO) + whole, "from"),
        (REPLY, lambda whole, seen: frame(9, whole[8:]), "from"),
    ],
    ids=["altered", "dropped", "reflected", "repeated", "retyped"],
)
def test_a_relay_that_meddles_is_noticed_and_accuses_nobody(job, serve, kind, change, way):
    outcome, _ = run_through_relay(
        job, serve, lambda whole, seen: change(whole, seen) if kind_of(whole) == kind else whole
    )
    assert (outcome.code, findings(outcome)) == (3, [])
    assert "node2" in outcome.result["untested"]
    assert f"a message {way} it was altered" in outcome.result["checks"][0]["reason"]


@pytest.mark.parametrize("shakes_hands", [False, True])
def test_a_rank_obeys_no_false_coordinator(job, serve, shakes_hands):
    heard = []
    handshake = frame(KEY, secrets.token_bytes(64)) + frame(STREAM, secrets.token_bytes(24))
    # Obeyed, the dismissal would give exit status 0.
    orders = frame(WELCOME, struct.pack("<Q", 10**10)) + frame(8, struct.pack("<I", 1))

    def pose(rank):
        with rank:
            rank.sendall((handshake if shakes_hands else b"") + orders)
            heard.extend(frames(rank))

    outcome = job.rank(1, serve(pose)).wait()
    assert outcome.code == 2
    assert "has not proved that it is the coordinator" in outcome.stderr
    assert heard
    assert job.token.encode() not in b"".join(heard)


def test_a_rank_from_before_the_handshake_is_a_mismatch(job):
    def text(words):
        return struct.pack("<I", len(words)) + words.encode()

    ranks = [job.rank(0), job.rank(1)]
    for token, node in ("not-the-right-token", "stranger"), (job.token, "node2"):
        with call(job.port) as old:
            hello = text(token) + struct.pack("<I", 2) + text(node) + text("0.2.0")
            old.sendall(frame(HELLO, hello + struct.pack("<IQQQI", 3, 0, 0, 0, 1)))
            (answer,) = frames(old)
        assert kind_of(answer) == REFUSAL
        assert b"runs a later shakedown" in answer
    outcome = [rank.wait() for rank in ranks][0]
    assert findings(outcome) == ["node node2 mismatch"]
    assert "runs shakedown 0.2.0" in outcome.stdout


@pytest.mark.parametrize("has_home", [True, False])
def test_pure_mode_admits_only_ranks_with_the_homes_token(start, binary, tmp_path, has_home):
    (tmp_path / "hccl_demo").symlink_to(binary)
    (tmp_path / "other").mkdir()
    env = {"HCCL_COMM_ID": f"127.0.0.1:{free_port()}", "HCCL_NRANKS": 3, "SHAKEDOWN_TIMEOUT": 2}
    env["HCCL_DEMO_TEST_SIZE"] = "1K"

    def start_rank(rank, **more):
        return start([], env | {"HCCL_RANK": rank} | more, program=tmp_path / "hccl_demo")

    ranks = [start_rank(0), start_rank(1)]
    assert wait_until(lambda: "gathering" in ranks[0].read("stderr"))
    ranks.append(start_rank(2, HOME=tmp_path / "other" if has_home else ""))
    outcome, _, stranger = [rank.wait() for rank in ranks]
    assert stranger.code == 2
    assert "SHAKEDOWN_TOKEN_FILE" in stranger.stderr
    assert (outcome.code, findings(outcome)) == (3, [])
    assert "copy rank 0's token file to every node" in outcome.result["checks"][0]["reason"]
    assert (tmp_path / "home/.config/shakedown/token").stat().st_mode & 0o777 == 0o600


def test_a_launchs_token_is_on_no_command_line_and_in_no_log(start, mpi):
    def find_token():
        for pid, words in descendants().items():
            with contextlib.suppress(OSError):
                variables = Path(f"/proc/{pid}/environ").read_bytes()
                if words.endswith(" rank") and (found := re.search(rb";(\w{96})/", variables)):
                    return found[1][:32].decode()

    verbose = {"SHAKEDOWN_LAUNCH_LOG": 1, "HYDRA_DEBUG": 1, "I_MPI_HYDRA_DEBUG": 1}
    running = start("pingpong --launcher mpirun --local --inject hang:0", mpi.env("lo") | verbose)
    token = wait_until(find_token)
    assert token
    assert token not in " ".join(descendants().values())
    running.process.terminate()
    outcome = running.wait()
    saved = "".join(file.read_text() for file in outcome.out.glob("*.json"))
    assert token not in outcome.stdout + outcome.stderr + saved
