"""RTP streams on UDP ports."""

from __future__ import annotations

import errno
import random
import socket
from collections.abc import Callable
from contextlib import ExitStack

from vxml_engine.media.clock import Clock, Phase
from vxml_engine.media.rtp import RtpStream

DEFAULT_PORTS = (16384, 32767)
EXPEDITED_FORWARDING = 0xB8  # RFC 4594's class for telephony.
_TAKEN = (errno.EADDRINUSE, errno.EACCES)


class UdpStream(RtpStream):
    """RTP on `port`, and RTCP on the one above it."""

    __slots__ = ("_connected", "_host", "_rtcp", "_rtp", "port")

    def __init__(self, phase: Phase, host: str, port: int, timeout: float = 0) -> None:
        phase.check_room(2)
        with ExitStack() as undo:
            self._rtp = undo.enter_context(_bound(host, port))
            self._rtcp = _bound(host, port + 1)
            undo.pop_all()
        super().__init__(phase, self._rtp.sendto, self._rtcp.sendto, timeout)
        self.port = port
        self._host, self._connected = host, False
        phase.watch(self._rtp, self.receive_rtp)
        phase.watch(self._rtcp, self.receive_rtcp)

    def close(self) -> None:
        super().close()
        for sock in (self._rtp, self._rtcp):
            if sock.fileno() >= 0:
                self._phase.forget(sock)
                sock.close()

    def _sender(self) -> Callable[[bytes], object]:
        """A connected socket is quicker, and the kernel keeps others' packets out of its queue."""
        if self._latch.settled:
            self._rtp.connect(self._latch.destination)
            self._connected = True
            self._phase.forget(self._rtp)
            self._phase.watch(self._rtp, self.receive_rtp, self._latch.destination)
            return self._rtp.send
        if self._connected:  # Python cannot disconnect a socket.
            self._phase.forget(self._rtp)
            self._rtp.close()
            self._rtp, self._connected = _bound(self._host, self.port), False
            self._send_rtp = self._rtp.sendto
            self._phase.watch(self._rtp, self.receive_rtp)
        return super()._sender()


def _bound(host: str, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    try:
        sock.bind((host, port))
    except OSError:
        sock.close()
        raise
    sock.setblocking(False)
    if sock.family == socket.AF_INET:
        sock.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, EXPEDITED_FORWARDING)
    return sock


class Ports:
    """Ports are taken in turn, so that one call's late packets do not reach the next."""

    def __init__(self, first: int = DEFAULT_PORTS[0], last: int = DEFAULT_PORTS[1]) -> None:
        self._even = range(first + first % 2, last, 2)
        self._turn = random.randrange(len(self._even))

    def open(self, clock: Clock, host: str, timeout: float = 0) -> UdpStream:
        for _ in self._even:
            self._turn = (self._turn + 1) % len(self._even)
            try:
                return UdpStream(clock.phase(), host, self._even[self._turn], timeout)
            except OSError as error:
                if error.errno not in _TAKEN:
                    raise
        raise OSError(f"every RTP port from {self._even[0]} to {self._even[-1] + 1} is taken")


def open_stream(clock: Clock, host: str) -> UdpStream:
    return Ports().open(clock, host)
