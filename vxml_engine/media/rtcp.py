"""RTCP reports (RFC 3550, section 6), which gateways use to judge a call and to see that it lives."""

from __future__ import annotations

import secrets
import struct
import time

SENDER_REPORT, RECEIVER_REPORT, SDES, BYE = 200, 201, 202, 203
NTP_EPOCH = 2_208_988_800
MAX_DROPOUT = 3000


def is_rtcp(data: bytes) -> bool:
    """Told from RTP as in RFC 5761, section 4."""
    return len(data) >= 8 and data[0] >> 6 == 2 and 192 <= data[1] <= 223


class Reception:
    """What has come from one sender (appendices A.1, A.3 and A.8)."""

    __slots__ = ("_first", "_highest", "_prior", "_transit", "jitter", "received", "ssrc")

    def __init__(self, ssrc: int, sequence: int) -> None:
        self.ssrc = ssrc
        self.received = 0
        self.jitter = 0.0
        self._first, self._highest = sequence, sequence - 1
        self._prior = (0, 0)
        self._transit: int | None = None

    def count(self, sequence: int, transit: int | None, skimmed: int) -> None:
        """`transit` is the arrival time less the timestamp; events, which repeat theirs, have none.

        `skimmed` packets came since the last that was counted.
        """
        self.received += 1 + skimmed
        step = (sequence - self._highest) & 0xFFFF
        if step < MAX_DROPOUT:
            self._highest += step
        elif step < 0x10000 - 100:  # The sender began again.
            self._first += step - 1
            self._highest += step
        if transit != self._transit and transit is not None:
            if self._transit is not None and (change := abs(transit - self._transit)) < 8000:
                self.jitter += change / 16
            self._transit = transit
        self.jitter *= 15 / 16

    def block(self, last_report: int, delay: float) -> bytes:
        expected = self._highest - self._first + 1
        lately, received = expected - self._prior[0], self.received - self._prior[1]
        self._prior = (expected, self.received)
        fraction = min(255, 256 * (lately - received) // lately) if lately > received else 0
        lost = fraction << 24 | (expected - self.received) & 0xFFFFFF
        highest, jitter = self._highest & 0xFFFFFFFF, int(self.jitter)
        return struct.pack(
            "!6I", self.ssrc, lost, highest, jitter, last_report, int(delay * 65536) & 0xFFFFFFFF
        )


class Reporter:
    def __init__(self, ssrc: int) -> None:
        self._ssrc = struct.pack("!I", ssrc)
        self._name = secrets.token_urlsafe(12).encode()  # RFC 7022.
        self._last_report: tuple[int, float] | None = None
        self._reported_packets = 0

    def receive(self, data: bytes, now: float) -> None:
        if data[1] == SENDER_REPORT and len(data) >= 28:
            self._last_report = (int.from_bytes(data[10:14]), now)

    def report(
        self, reception: Reception | None, timestamp: int, packets: int, octets: int, now: float
    ) -> bytes:
        middle, at = self._last_report or (0, now)
        block = reception.block(middle, now - at) if reception else b""
        kind, sender = RECEIVER_REPORT, b""
        if packets > self._reported_packets:
            ntp = int((time.time() + NTP_EPOCH) * 2**32) % 2**64
            counts = timestamp % 2**32, packets % 2**32, octets % 2**32
            kind, sender = SENDER_REPORT, struct.pack("!Q3I", ntp, *counts)
        self._reported_packets = packets
        name = bytes([1, len(self._name)]) + self._name + b"\0\0"
        return self._packet(kind, len(block) // 24, sender + block) + self._packet(SDES, 1, name)

    def goodbye(self) -> bytes:
        return self._packet(BYE, 1, b"")

    def _packet(self, kind: int, count: int, body: bytes) -> bytes:
        return struct.pack("!BBH", 0x80 | count, kind, len(body) // 4 + 1) + self._ssrc + body
