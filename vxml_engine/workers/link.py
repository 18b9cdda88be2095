"""One socket between two processes, carrying framed messages for any number of `Remote`s."""

from __future__ import annotations

import asyncio
import hmac
import itertools
import socket
import struct
from typing import cast

from vxml_engine.workers.remote import Kind, Remote

HEADER = struct.Struct("<IBQQ")  # The payload's size, its kind, the remote's number, the call's number.
SECRET_SECONDS = 10.0
READ_BYTES = 1 << 16


class Link(asyncio.BufferedProtocol):
    """The side that accepted passes `expect`, and reads nothing until that secret has come."""

    def __init__(self, name: str, *, service: object = None, offer: bytes = b"", expect: bytes = b"") -> None:
        self.name = name
        self.numbers = itertools.count(1 if offer else 2, 2)  # Odd on one side and even on the other.
        self.remotes: dict[int, Remote] = {}
        self.root = Remote(self, 0, service)
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._expect = expect
        self._inbox = bytearray()
        self._buffer = memoryview(bytearray(READ_BYTES))  # Or asyncio maps 256 KB afresh for every read.
        self._outbox = [offer] if offer else []

    def attach(self, sock: socket.socket) -> Link:
        """Take over a connected socket. Messages may be written at once."""
        self._attaching = self._loop.create_task(self._loop.create_connection(lambda: self, sock=sock))
        return self

    def write(self, kind: Kind, remote: int, call: int = 0, payload: bytes = b"") -> None:
        if not self._outbox:  # All that one turn of the loop writes costs one system call.
            self._loop.call_soon(self.flush)
        self._outbox += HEADER.pack(len(payload), kind, remote, call), payload

    def flush(self) -> None:
        if self._transport:
            if self._outbox and not self._transport.is_closing():
                self._transport.write(b"".join(self._outbox))
            self._outbox.clear()

    def close(self) -> None:
        self.flush()
        if self._transport:
            self._transport.close()
        else:
            self._attaching.cancel()
        self.connection_lost(None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self.flush()
        if self._expect:
            self._loop.call_later(SECRET_SECONDS, lambda: self.close() if self._expect else None)

    def connection_lost(self, exc: Exception | None) -> None:
        for remote in list(self.remotes.values()):
            remote.release()

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        inbox = self._inbox
        inbox += self._buffer[:nbytes]
        start = len(self._expect)
        if start:
            if len(inbox) < start:
                return
            if not hmac.compare_digest(inbox[:start], self._expect):
                self.close()
                return
            self._expect = b""
        while len(inbox) - start >= HEADER.size:
            size, kind, number, call = HEADER.unpack_from(inbox, start)
            end = start + HEADER.size + size
            if end > len(inbox):
                break
            if remote := self.remotes.get(number):
                remote.receive(kind, call, inbox[end - size : end])
            start = end
        del inbox[:start]
