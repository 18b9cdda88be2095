"""Whose packets an RTP stream takes, and where it sends its own (symmetric RTP, RFC 4961)."""

from __future__ import annotations

from enum import IntEnum
from ipaddress import ip_address

Peer = tuple[str, int]
PROBATION = 3
"""Packets in a row that an unannounced host must send."""


class Trust(IntEnum):
    NONE = 0
    FORMER = 1
    """Announced before a re-INVITE: its last packets are heard, but must not draw ours back to it."""
    STRANGER = 2
    SAME_HOST = 3
    ANNOUNCED = 4


class Latch:
    """It locks on to the first source, and gives way only to one that fits the SDP better."""

    __slots__ = ("_address", "_candidate", "_former", "_ssrc", "_trust", "announced", "destination", "source")

    def __init__(self, announced: Peer, before: Latch | None = None) -> None:
        self._address = ip_address(announced[0])
        self.announced: Peer = (str(self._address), announced[1])
        self.destination = self.announced
        self.source: Peer | None = None
        self._former: Peer | None = before.announced if before else None
        self._trust = Trust.NONE
        self._ssrc = 0
        self._candidate: tuple[Peer, int, int] | None = None

    @property
    def settled(self) -> bool:
        """No other source can take over."""
        return self._trust == Trust.ANNOUNCED

    def admits(self, source: Peer, ssrc: int, sequence: int) -> bool:
        """Whether this other source takes over."""
        trust = self._trust_in(source)
        # A NAT that has forgotten the call gives the same sender a new port.
        moved = self.source and (source[0], ssrc, trust) == (self.source[0], self._ssrc, self._trust)
        better = trust > self._trust and (trust != Trust.STRANGER or self._proven(source, sequence))
        if not (moved or better):
            return False
        self.source, self._trust, self._ssrc = source, trust, ssrc
        # Only an address that is private can be wrong because of NAT; no stranger gets a public one's sound.
        if trust > Trust.STRANGER or (trust == Trust.STRANGER and not self._address.is_global):
            self.destination = source
        return True

    def _trust_in(self, source: Peer) -> Trust:
        if source == self.announced:
            return Trust.ANNOUNCED
        if source == self._former:
            return Trust.FORMER
        return Trust.SAME_HOST if source[0] == self.announced[0] else Trust.STRANGER

    def _proven(self, source: Peer, sequence: int) -> bool:
        last = self._candidate
        run = last[2] + 1 if last and last[:2] == (source, (sequence - 1) & 0xFFFF) else 1
        self._candidate = (source, sequence, run)
        return run >= PROBATION
