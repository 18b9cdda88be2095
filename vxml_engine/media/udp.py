"""RTP streams on UDP ports."""

from __future__ import annotations

import errno
import random
import socket
from contextlib import ExitStack

from vxml_engine.media.clock import Clock, Phase
from vxml_engine.media.rtp import RtpStream

DEFAULT_PORTS = (16384, 32767)
EXPEDITED_FORWARDING = 0xB8  # RFC 4594's class for telephony.
_TAKEN = (errno.EADDRINUSE, errno.EACCES)


class UdpStream(RtpStream):
    """RTP on `port`, and RTCP on the one above it."""

    def __init__(self, phase: Phase, host: str, port: int, timeout: float = 0) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with ExitStack() as undo:
            self._sockets = [undo.enter_context(socket.socket(family, socket.SOCK_DGRAM)) for _ in range(2)]
            rtp, rtcp = self._sockets
            rtp.bind((host, port))
            rtcp.bind((host, port + 1))
            undo.pop_all()
        if family == socket.AF_INET:
            rtp.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, EXPEDITED_FORWARDING)
        super().__init__(phase, rtp.sendto, rtcp.sendto, timeout)
        self.port = port
        for sock, receiver in ((rtp, self.receive_rtp), (rtcp, self.receive_rtcp)):
            sock.setblocking(False)
            phase.watch(sock, receiver)

    def close(self) -> None:
        super().close()
        while self._sockets:
            with self._sockets.pop() as sock:
                self._phase.forget(sock)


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
