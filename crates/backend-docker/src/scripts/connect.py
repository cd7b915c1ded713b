"""Joins stdin and stdout to the TCP port that the argument names, in this network namespace.

The Engine cannot end one direction alone, and may drop the last output of a command that has ended. So bytes go in
frames, each led by its length, of which an empty one ends its direction, and the program stays until stdin closes.
Its first frame is empty if it has connected, and otherwise says why not.
"""

import contextlib
import os
import socket
import struct
import sys
import threading
from collections.abc import Iterator

LISTENING = "0A"


def addresses(port: int) -> Iterator[str]:
    yield from ("127.0.0.1", "::1")
    for table, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        with contextlib.suppress(OSError), open(f"/proc/net/{table}") as rows:
            for _, local, _, state, *_ in map(str.split, rows):
                if state == LISTENING and local.endswith(f":{port:04X}"):
                    words = struct.iter_unpack(">I", bytes.fromhex(local[:-5]))
                    yield socket.inet_ntop(family, b"".join(struct.pack("=I", *word) for word in words))


def send(frame: bytes) -> None:
    sys.stdout.buffer.write(len(frame).to_bytes(4, "big") + frame)
    sys.stdout.buffer.flush()


def pass_out(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := connection.recv(65536):
            send(data)
    send(b"")


def pass_in(connection: socket.socket) -> None:
    while length := sys.stdin.buffer.read(4):
        data = sys.stdin.buffer.read(int.from_bytes(length, "big"))
        with contextlib.suppress(OSError):
            connection.sendall(data) if data else connection.shutdown(socket.SHUT_WR)


def main(port: int) -> None:
    for address in addresses(port):
        try:
            connection = socket.create_connection((address, port))
        except OSError:
            continue
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        send(b"")
        threading.Thread(target=pass_out, args=[connection]).start()
        pass_in(connection)
        os._exit(0)
    send(b"refused")


main(int(sys.argv[1]))
