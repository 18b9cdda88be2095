"""SIP over TCP and TLS: messages cut from a stream (RFC 3261 section 18.3), and RFC 5626's keep-alive."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator
from typing import cast

from vxml_engine.sip.flow import Flow, Receiver
from vxml_engine.sip.message import BLANK_LINE, MAX_SIZE

PING = b"\r\n\r\n"
PONG = b"\r\n"
MAX_UNSENT = 1 << 20

_LENGTH = re.compile(rb"\n(?:content-length|l)[ \t]*+:\s*+(\d{1,10})", re.I)
_LINE_ENDS = re.compile(rb"[\r\n]*")


class Framer:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._searched = 0
        self._size: int | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Each message that is now whole, and PING for a keep-alive. Raises ValueError past `MAX_SIZE`."""
        buffer = self._buffer
        buffer += data
        while buffer:
            if (between := _LINE_ENDS.match(buffer)) and between.end():
                if between[0] == PING:
                    yield PING
                del buffer[: between.end()]
            if self._size is None and (blank := BLANK_LINE.search(buffer, self._searched)):
                length = _LENGTH.search(buffer, 0, blank.start())
                self._size = blank.end() + (int(length[1]) if length else 0)
            if (self._size or len(buffer)) > MAX_SIZE:
                raise ValueError("the message is too large")
            if self._size is None or len(buffer) < self._size:
                self._searched = max(0, len(buffer) - 2)
                return
            message = bytes(buffer[: self._size])
            del buffer[: self._size]
            self._size, self._searched = None, 0
            yield message


class Connection(Flow, asyncio.Protocol):
    def __init__(
        self, transport: str, local: tuple[str, int], remote: tuple[str, int], receiver: Receiver, idle: float
    ) -> None:
        super().__init__(transport, local, remote)
        self._receiver = receiver
        self._idle = idle
        self._framer = Framer()
        self._loop = asyncio.get_running_loop()
        self._heard = self._loop.time()
        self.lost = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._stream = cast(asyncio.Transport, transport)
        self._stream.set_write_buffer_limits(MAX_UNSENT)
        self._timer = self._loop.call_later(self._idle, self._close_if_idle)

    def data_received(self, data: bytes) -> None:
        try:
            for message in self._framer.feed(data):
                self._heard = self._loop.time()
                if message == PING:
                    self.send(PONG)
                else:
                    self._receiver(message, self)
        except ValueError:
            self.close()

    def pause_writing(self) -> None:
        self.close()  # The peer has stopped reading.

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed = True
        self._timer.cancel()
        self.lost.set()

    def send(self, data: bytes) -> None:
        if not self._stream.is_closing():
            self._stream.write(data)

    def close(self) -> None:
        self.closed = True
        self._stream.abort()

    def _close_if_idle(self) -> None:
        left = self._idle if self.users else self._heard + self._idle - self._loop.time()
        if left > 0:
            self._timer = self._loop.call_later(left, self._close_if_idle)
        else:
            self.close()
