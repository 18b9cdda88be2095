"""The one 20 ms clock of a process, which drains every socket and sends every frame."""

from __future__ import annotations

import asyncio
import logging
import selectors
import socket
from collections.abc import Callable, Iterable
from typing import Any

from vxml_engine.speech.pcm import FRAME_SECONDS

PHASES = 10
"""Streams are spread over the 20 ms, so that no tick is long enough to make its last packets late."""
FEW_STREAMS = 30
READS_A_TICK = 64
"""Datagrams taken from one socket. A flood costs no more than this, and the kernel drops the rest."""
MAX_LAG = 0.2
"""After a longer stall the missed ticks are skipped, as their packets would come too late to be played."""

SELECT_LIMIT = 512
"""Windows has only `select`, which past this many sockets fails for them all."""

Receiver = Callable[[bytes, Any], None]
Watched = tuple[socket.socket, Receiver, Any]
log = logging.getLogger(__name__)


class Phase:
    """The streams that tick together."""

    def __init__(self, offset: float) -> None:
        self._offset = offset
        self._selector = selectors.DefaultSelector()
        self._timer: asyncio.TimerHandle | None = None
        self._busy: dict[socket.socket, Watched] = {}
        """Sockets that had a packet at the last tick. It is quicker to read them than to ask about them."""
        self.ticks: dict[Callable[[], None], Callable[[], None]] = {}
        """What runs at each tick, and what is told if that fails."""

    def check_room(self, sockets: int) -> None:
        limited = isinstance(self._selector, selectors.SelectSelector)
        if limited and len(self._selector.get_map()) + sockets > SELECT_LIMIT:
            raise OSError("this worker can watch no more sockets; raise `workers`")

    def watch(self, sock: socket.socket, receiver: Receiver, peer: Any = None) -> None:
        """A socket that is connected to `peer` need not be asked for each packet's source."""
        self._selector.register(sock, selectors.EVENT_READ, (sock, receiver, peer))

    def forget(self, sock: socket.socket) -> None:
        self._selector.unregister(sock)
        self._busy.pop(sock, None)

    def add(self, tick: Callable[[], None], on_fault: Callable[[], None]) -> None:
        self.ticks[tick] = on_fault
        if not self._timer:
            self._schedule(self._next_beat())

    def remove(self, tick: Callable[[], None]) -> None:
        self.ticks.pop(tick, None)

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

    def _drain(self) -> None:
        self._read(list(self._busy.values()))
        for _ in range(READS_A_TICK):
            if not (ready := {key.data[0]: key.data for key, _ in self._selector.select(0)}):
                return
            self._busy |= ready
            self._read(ready.values())

    def _read(self, watched: Iterable[Watched]) -> None:
        for sock, receiver, peer in watched:
            try:
                packet, source = (sock.recv(2048), peer) if peer else sock.recvfrom(2048)
            except OSError:  # There is none, or an ICMP error, or on Windows an oversized datagram.
                self._busy.pop(sock, None)
                continue
            try:
                receiver(packet, source)
            except Exception:
                log.exception("a fault in receiving a packet")


class Clock:
    def __init__(self) -> None:
        self._phases = [Phase(FRAME_SECONDS * number / PHASES) for number in range(PHASES)]

    def phase(self) -> Phase:
        """The first with few streams, as each phase in use wakes the process; else the least busy."""
        return min(self._phases, key=lambda phase: max(FEW_STREAMS, len(phase.ticks) + 1))
