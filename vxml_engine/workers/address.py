"""Where a worker listens, and how any process of the server reaches it."""

from __future__ import annotations

import secrets
import socket
import sys
from dataclasses import dataclass, field
from typing import Any

from vxml_engine.workers.link import Link
from vxml_engine.workers.remote import Remote


@dataclass(frozen=True, slots=True)
class Address:
    """It pickles, and stays good when the worker is replaced."""

    name: str
    family: socket.AddressFamily
    where: Any
    secret: bytes = field(repr=False)
    """Messages are pickles, so only a process that knows this may send any."""


def listen(name: str) -> tuple[socket.socket, Address]:
    """The main process keeps this socket, so connections wait in it while a worker is being replaced."""
    if sys.platform == "linux":
        sock = socket.socket(socket.AF_UNIX)
        sock.bind("")  # An abstract name, which leaves no file behind.
    else:
        sock = socket.socket()
        sock.bind(("127.0.0.1", 0))
    sock.listen(128)
    return sock, Address(name, sock.family, sock.getsockname(), secrets.token_bytes(32))


class Client:
    """One process's connection to one worker, made on first use and again after the worker is replaced."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._link: Link | None = None

    @property
    def service(self) -> Remote:
        """The object that the worker's factory made. Ask afresh for each use."""
        if not self._link or self._link.root.closed:
            self._link = Link(self.address.name, offer=self.address.secret)
            sock = socket.socket(self.address.family)
            sock.settimeout(0.5)
            try:
                sock.connect(self.address.where)
                self._link.attach(sock)
            except OSError:
                sock.close()
                self._link.connection_lost(None)
        return self._link.root

    @property
    def load(self) -> int:
        """How many pairs this process has open in the worker."""
        return max(len(self._link.remotes) - 1, 0) if self._link else 0

    def close(self) -> None:
        if self._link and not self._link.root.closed:
            self._link.close()
