"""A TCP relay on loopback, which hands each connection to the next of its ports and can go silent."""

import itertools
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

LOOPBACK = "127.0.0.1"


class Relay:
    """While it is cut it closes nothing and loses nothing, as a network that drops packets for a while."""

    def __init__(self, ports: Sequence[int]) -> None:
        self._ports = itertools.cycle(ports)
        self._listener = socket.create_server((LOOPBACK, 0))
        self._whole = threading.Event()
        self._whole.set()
        self._cue: bytes | None = None
        self.port: int = self._listener.getsockname()[1]

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    @property
    def is_cut(self) -> bool:
        return not self._whole.is_set()

    def cut(self) -> None:
        self._whole.clear()

    def cut_after_commit_of(self, words: bytes) -> None:
        """Goes silent just as a client of PostgreSQL hears that it has committed a transaction with these words."""
        self._cue = words

    def heal(self) -> None:
        self._whole.set()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client, next(self._ports)), daemon=True).start()

    def _serve(self, client: socket.socket, port: int) -> None:
        self._whole.wait()
        with client, suppress(OSError), socket.create_connection((LOOPBACK, port)) as server:
            cued = threading.Event()
            answers = threading.Thread(target=self._pass_on, args=(server, client, cued), daemon=True)
            answers.start()
            self._pass_on(client, server, cued)
            answers.join()

    def _pass_on(self, source: socket.socket, sink: socket.socket, cued: threading.Event) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := source.recv(1 << 16):
                self._whole.wait()
                if (cue := self._cue) and cue in chunk:
                    cued.set()
                elif cue and cued.is_set() and chunk.startswith(b"C\0\0\0\x0bCOMMIT"):
                    self._cue = None
                    self.cut()
                sink.sendall(chunk)
        self._whole.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
