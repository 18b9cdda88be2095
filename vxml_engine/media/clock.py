"""The one 20 ms clock of a process, which drains every socket and sends every frame."""

from __future__ import annotations

import asyncio
import logging
import selectors
import socket
from collections.abc import Callable
from typing import Any

from vxml_engine.speech.pcm import FRAME_SECONDS

PHASES = 10
"""Streams are spread over the 20 ms, so that no tick is long enough to make its last packets late."""
READS_A_TICK = 64
"""Datagrams taken from one socket. A flood costs no more than this, and the kernel drops the rest."""
MAX_LAG = 0.2
"""After a longer stall the missed ticks are skipped, as their packets would come too late to be played."""

SELECT_LIMIT = 512
"""Windows has only `select`, which past this many sockets fails for them all."""

Receiver = Callable[[bytes, Any], None]
log = logging.getLogger(__name__)


class Phase:
    """The streams that tick together."""

    def __init__(self, offset: float) -> None:
        self._offset = offset
        self._selector = selectors.DefaultSelector()
        self._timer: asyncio.TimerHandle | None = None
        self.ticks: dict[Callable[[], None], Callable[[], None]] = {}
        """What runs at each tick, and what is told if that fails."""
        self.outbox: list[tuple[socket.socket, bytes]] = []
        """Packets for connected sockets. System calls are quicker in a row, with the caches to themselves."""

    def check_room(self, sockets: int) -> None:
        limited = isinstance(self._selector, selectors.SelectSelector)
        if limited and len(self._selector.get_map()) + sockets > SELECT_LIMIT:
            raise OSError("this worker can watch no more sockets; raise `workers`")

    def watch(self, sock: socket.socket, receiver: Receiver, peer: Any = None) -> None:
        """A socket that is connected to `peer` need not be asked for each packet's source."""
        self._selector.register(sock, selectors.EVENT_READ, (sock, receiver, peer))

    def forget(self, sock: socket.socket) -> None:
        self._selector.unregister(sock)

    def add(self, tick: Callable[[], None], on_fault: Callable[[], None]) -> None:
        self.ticks[tick] = on_fault
        if not self._timer:
            self._schedule(self._next_beat())

    def remove(self, tick: Callable[[], None]) -> None:
        self.ticks.pop(tick, None)

    def flush(self) -> None:
        for sock, packet in self.outbox:
            try:
                sock.send(packet)
            except OSError:  # A full buffer, a closed port or a missing route is packet loss.
                continue
        self.outbox.clear()

    def _next_beat(self) -> float:
        now = asyncio.get_running_loop().time()
        return now + FRAME_SECONDS - (now - self._offset) % FRAME_SECONDS

    def _schedule(self, due: float) -> None:
        self._timer = asyncio.get_running_loop().call_at(due, self._run, due)

    def _run(self, due: float) -> None:
        if not self.ticks:
            self._timer = None
            return
        late = asyncio.get_running_loop().time() - due > MAX_LAG
        self._schedule(self._next_beat() if late else due + FRAME_SECONDS)
        if self._selector.get_map():
            self._drain()
        for tick in list(self.ticks):
            try:
                tick()
            except Exception:
                log.exception("a fault ended a call's audio")
                if on_fault := self.ticks.pop(tick, None):
                    on_fault()
        self.flush()

    def _drain(self) -> None:
        for _ in range(READS_A_TICK):
            if not (ready := self._selector.select(0)):
                return
            inbox = []
            for key, _ in ready:
                sock, receiver, peer = key.data
                try:
                    inbox.append((receiver, (sock.recv(2048), peer) if peer else sock.recvfrom(2048)))
                except OSError:  # An ICMP error is reported here, and on Windows an oversized datagram.
                    continue
            for receiver, (packet, source) in inbox:
                try:
                    receiver(packet, source)
                except Exception:
                    log.exception("a fault in receiving a packet")


class Clock:
    def __init__(self) -> None:
        self._phases = [Phase(FRAME_SECONDS * number / PHASES) for number in range(PHASES)]

    def phase(self) -> Phase:
        """The least busy one."""
        return min(self._phases, key=lambda phase: len(phase.ticks))
