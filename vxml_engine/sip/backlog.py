"""Telling when requests come faster than this process can read them."""

from __future__ import annotations

import struct
import sys
import time
from math import inf

LATE_SECONDS = 0.15
"""Well short of T1, when a peer repeats its request and so lengthens the queue."""
SPELL_SECONDS = 0.5
_SIOCGSTAMP, _TIMEVAL = 0x8906, struct.Struct("ll")


def waited(socket: int) -> float:
    """How long ago the datagram that was last read arrived. Only Linux tells."""
    if sys.platform != "linux":
        return 0.0
    import fcntl

    try:
        seconds, microseconds = _TIMEVAL.unpack(fcntl.ioctl(socket, _SIOCGSTAMP, bytes(_TIMEVAL.size)))
    except OSError:  # The first asking only starts the kernel's stamping.
        return 0.0
    return time.time() - float(seconds + microseconds / 1e6)


class Backlog:
    """A queue that a pause has left soon empties. One that stays long for a whole spell is overload."""

    def __init__(self) -> None:
        self._late_since = self._last_late = self._last_shed = -inf

    def sheds(self, wait: float, now: float) -> bool:
        """Whether to refuse a call whose INVITE has waited this long."""
        if wait < LATE_SECONDS:
            self._last_late = -inf
            return False
        if now - self._last_late > SPELL_SECONDS:
            self._late_since = now
        self._last_late = now
        if now - self._late_since > SPELL_SECONDS or now - self._last_shed < 2 * SPELL_SECONDS:
            self._last_shed = now
        return self._last_shed == now
