"""usage: tcp_stream.py receive|send RECEIVER_ADDRESS PORT

One plain TCP stream. The receiver times it, once the link's burst is spent, and prints MB/s.
"""

import contextlib
import socket
import sys
import time

CHUNK = 1 << 20
SETTLING_SECONDS = 0.2
TIMED_SECONDS = 2.0
TIMEOUT = 20


def rate_over(connection: socket.socket, seconds: float) -> float:
    buffer = bytearray(CHUNK)
    received = 0
    start = now = time.monotonic()
    while now - start < seconds:
        count = connection.recv_into(buffer)
        if count == 0:
            sys.exit("the sender left")
        received += count
        now = time.monotonic()
    return received / (now - start)


def receive(address: tuple[str, int]) -> None:
    with socket.create_server(address) as server, server.accept()[0] as connection:
        rate_over(connection, SETTLING_SECONDS)
        print(f"bandwidth\t{rate_over(connection, TIMED_SECONDS) / 1e6:.3f}")


def send(address: tuple[str, int]) -> None:
    """Until the receiver hangs up."""
    chunk = b"\x5a" * CHUNK
    deadline = time.monotonic() + TIMEOUT
    with socket.create_connection(address) as connection, contextlib.suppress(ConnectionError):
        while time.monotonic() < deadline:
            connection.sendall(chunk)


if __name__ == "__main__":
    socket.setdefaulttimeout(TIMEOUT)
    {"receive": receive, "send": send}[sys.argv[1]]((sys.argv[2], int(sys.argv[3])))
