"""The jitter buffer: packets in order pass at once, and only a gap is waited for."""

from __future__ import annotations

from collections.abc import Callable

from vxml_engine.media.codecs import FRAME_SAMPLES
from vxml_engine.speech.pcm import FRAME_BYTES

PATIENCE = 2
"""Ticks that a packet may be overdue before it counts as lost."""
LONGEST_GAP = 10 * FRAME_SAMPLES
"""A timestamp further ahead than this, beyond the time that has really passed, has jumped."""
MAX_WAITING = 32


class JitterBuffer:
    """Turns packets into 20 ms frames, with None for each that is missing. A payload byte is a sample."""

    def __init__(self, decode: Callable[[bytes], bytes]) -> None:
        self._decode = decode
        self._ssrc: int | None = None
        self._sequence = 0
        self._next = 0
        """The timestamp that follows what has been decoded."""
        self._waiting: dict[int, bytes] = {}
        self._pcm = b""
        self._frames: list[bytes | None] = []
        self._idle = 0
        """Ticks since anything was decoded."""
        self._span = 1
        """Ticks that the last packet covered."""
        self._filled = 0
        """How many of the idle ticks have been given out as None."""

    def put(self, ssrc: int, sequence: int, timestamp: int, payload: bytes) -> None:
        ahead = self._ahead(timestamp)
        newer = not 0 <= (self._sequence - sequence) & 0xFFFF < 100
        jumped = ahead > LONGEST_GAP + self._idle * FRAME_SAMPLES or (ahead < 0 and newer)
        if ssrc != self._ssrc or jumped:
            while self._waiting:
                self._skip_gap()
            self._ssrc, self._next, ahead, newer = ssrc, timestamp, 0, True
        if newer:
            self._sequence = sequence
        if ahead >= 0:
            self._waiting[timestamp] = payload
            self._advance()
            # Silence that has been given out already is no gap to wait on.
            if 0 < ahead <= self._filled * FRAME_SAMPLES or len(self._waiting) > MAX_WAITING:
                self._skip_gap()

    def take(self) -> list[bytes | None]:
        """Call it once a tick."""
        if self._idle >= self._span + PATIENCE:
            if self._waiting:
                self._skip_gap()
            else:
                self._frames += [None] * (self._idle - self._span + 1 - self._filled)
                self._filled = self._idle - self._span + 1
        self._idle += 1
        frames, self._frames = self._frames, []
        return frames

    def _ahead(self, timestamp: int) -> int:
        return ((timestamp - self._next + 0x80000000) & 0xFFFFFFFF) - 0x80000000

    def _skip_gap(self) -> None:
        first = min(self._waiting, key=self._ahead)
        self._frames += [None] * (round(self._ahead(first) / FRAME_SAMPLES) - self._filled)
        self._next = first
        self._advance()

    def _advance(self) -> None:
        while payload := self._waiting.pop(self._next, None):
            self._next = (self._next + len(payload)) & 0xFFFFFFFF
            self._idle = self._filled = 0
            self._span = -(-len(payload) // FRAME_SAMPLES)
            pcm = self._pcm + self._decode(payload)
            whole = len(pcm) - len(pcm) % FRAME_BYTES
            self._frames += [pcm[at : at + FRAME_BYTES] for at in range(0, whole, FRAME_BYTES)]
            self._pcm = pcm[whole:]
