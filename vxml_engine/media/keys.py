"""Each key press exactly once, and the telephone events of RFC 4733."""

from __future__ import annotations

import asyncio
import struct
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

KEYS = "0123456789*#ABCD"
"""In the order of their event codes."""
EVENT = struct.Struct("!BBH")
END = 0x80
LONGEST_SEGMENT = 0xFFFF
PRESS_FRAMES, PAUSE_FRAMES = 5, 3
TWICE_TOLD_SECONDS = 0.4
REPLAY_SECONDS = 0.1

Path = Literal["event", "tone", "signalling"]


@dataclass(slots=True)
class Press:
    code: int
    ssrc: int
    timestamp: int
    duration: int = 0
    ended: bool = False
    heard: float = 0.0


class Keys:
    def __init__(self, on_key: Callable[[str], None]) -> None:
        self.path: Path | None = None
        """How the latest key came."""
        self.on_key = on_key
        self._time = asyncio.get_running_loop().time
        self._presses: deque[Press] = deque(maxlen=16)
        self._unpaired: deque[tuple[str, Path]] = deque(maxlen=4)
        self._last_active = 0.0

    def report(self, key: str, path: Path) -> None:
        """Some devices tell of one press in two ways, such as an event and then SIP INFO."""
        if self._time() - self._last_active > TWICE_TOLD_SECONDS:
            self._unpaired.clear()
        self.still_pressed()
        if twin := next((told for told in self._unpaired if told[0] == key and told[1] != path), None):
            self._unpaired.remove(twin)
        else:
            self._unpaired.append((key, path))
            self.path = path
            self.on_key(key)

    def still_pressed(self) -> None:
        self._last_active = self._time()

    def event(self, payload: bytes, ssrc: int, timestamp: int, marker: bool) -> None:
        """Report a press on the first of its packets to arrive, whichever that is."""
        if len(payload) < EVENT.size or payload[0] >= len(KEYS):
            return
        code, flags, duration = EVENT.unpack_from(payload)
        press = self._known(code, ssrc, timestamp, marker and not flags & END)
        if not press:
            self._presses.appendleft(press := Press(code, ssrc, timestamp))
            if not self._continues(press, marker):
                self.report(KEYS[code], "event")
        press.duration = max(press.duration, duration)
        press.ended |= bool(flags & END)
        press.heard = self._last_active = self._time()

    def _known(self, code: int, ssrc: int, timestamp: int, begins: bool) -> Press | None:
        for press in self._presses:
            if (press.timestamp, press.code, press.ssrc) == (timestamp, code, ssrc):
                # Senders that play a capture for each key use its timestamp again.
                again = begins and press.ended and self._time() - press.heard > REPLAY_SECONDS
                return None if again else press
        return None

    def _continues(self, press: Press, marker: bool) -> bool:
        """A long press goes on under a new timestamp (2.5.1.3); faulty senders change it in every packet."""
        if marker or len(self._presses) < 2:
            return False
        before = self._presses[1]
        step = (press.timestamp - before.timestamp) & 0xFFFFFFFF
        same = (before.code, before.ssrc) == (press.code, press.ssrc)
        return same and (
            step < before.duration or (step in (before.duration, LONGEST_SEGMENT) and not before.ended)
        )


def event_payloads(key: str) -> Iterator[bytes]:
    """A payload for each 20 ms of one press, with the last sent three times (2.5.1.4)."""
    for frames in range(1, PRESS_FRAMES + PAUSE_FRAMES):
        flags = 10 | (END if frames >= PRESS_FRAMES else 0)  # At -10 dBm0.
        yield EVENT.pack(KEYS.index(key), flags, min(frames, PRESS_FRAMES) * 160)
