"""The second leg of a transfer, and the sound relayed between it and the caller."""

from __future__ import annotations

import asyncio
from collections import deque

from vxml_engine.interpreter.channel import Transfer
from vxml_engine.media.stream import Stream
from vxml_engine.speech.pcm import SILENT_FRAME

MAX_DELAY_FRAMES = 10
LATE_TICKS = 50


class Relay:
    """Frames from one stream to another. Its delay grows to cover the jitter, and shrinks as that calms."""

    def __init__(self) -> None:
        self._frames: deque[bytes] = deque(maxlen=MAX_DELAY_FRAMES)
        self._spare_for = 0

    def put(self, frame: bytes | None, playing: bytes | None = None) -> None:
        # While the relay is empty, the silence has been sent already.
        if frame or self._frames:
            self._frames.append(frame or SILENT_FRAME)

    def clear(self) -> None:
        self._frames.clear()

    def take(self) -> bytes | None:
        self._spare_for = self._spare_for + 1 if len(self._frames) > 2 else 0
        if self._spare_for > LATE_TICKS:
            self._spare_for = 0
            self._frames.popleft()
        return self._frames.popleft() if self._frames else None


class Bridge:
    """One transfer's side of the callee. Signalling tells it of the leg, and of the answer."""

    def __init__(self, caller: Stream, request: Transfer) -> None:
        self._loop = asyncio.get_running_loop()
        self.answered: asyncio.Future[None] = self._loop.create_future()
        self.expired: asyncio.Future[None] = self._loop.create_future()
        self._caller, self._request = caller, request
        self._leg: Stream | None = None
        self._to_caller, self._to_callee = Relay(), Relay()
        self._answered_at: float | None = None
        self._timer: asyncio.TimerHandle | None = None

    @property
    def duration(self) -> float:
        return 0.0 if self._answered_at is None else round(self._loop.time() - self._answered_at, 3)

    def attach(self, leg: Stream) -> None:
        self._leg = leg
        leg.sink, leg.source = self._to_caller.put, self._to_callee.take
        if not self._request.transferaudio:
            self.listen_in()

    def listen_in(self) -> None:
        """Let the caller hear the callee, or the network's ringing and announcements."""
        if self._caller.source != self._to_caller.take:
            self._to_caller.clear()
            self._caller.source = self._to_caller.take

    def answer(self) -> None:
        if not self.answered.done():
            self.answered.set_result(None)
            if self._request.type == "bridge":
                self._answered_at = self._loop.time()
                self.listen_in()
                if self._request.maxtime:
                    self._timer = self._loop.call_later(self._request.maxtime, self.expired.set_result, None)

    def hear(self, frame: bytes | None) -> None:
        if self._answered_at is not None:
            self._to_callee.put(frame)

    def press(self, key: str) -> None:
        if self._leg and self._answered_at is not None:
            self._caller.pass_key(key, self._leg)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._caller.source == self._to_caller.take:
            self._caller.source = None
        if self._leg:
            self._leg.sink = self._leg.source = None
