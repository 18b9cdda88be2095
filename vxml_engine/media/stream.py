"""One party's sound and keys, whatever carries them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

from vxml_engine.media.clock import Phase
from vxml_engine.media.keys import Keys

Source = Callable[[], bytes | None]
"""Gives the next 20 ms frame of PCM to send, or None for silence."""
Sink = Callable[[bytes | None, bytes | None], None]
"""Takes a frame that was heard (None where no packet came), and the frame that is being sent."""


class Stream(ABC):
    """All that the audio Channel needs of its transport."""

    # Among many calls, a tick's time goes on cache misses. Slots save one for each object that it touches.
    __slots__ = ("_keys", "_phase", "on_key", "on_lost", "sink", "source")

    def __init__(self, phase: Phase) -> None:
        self.source: Source | None = None
        self.sink: Sink | None = None
        """Leave it None while the sound is not wanted: it is then not decoded."""
        self.on_key: Callable[[str], None] = lambda key: None
        self.on_lost: Callable[[], None] = lambda: None
        """Called when the far end's packets have stopped for too long, or upon an internal fault."""
        self._keys = Keys(lambda key: self.on_key(key))
        self._phase = phase
        phase.add(self._tick, lambda: self.on_lost())

    def press(self, key: str) -> None:
        """Take a key that came by signalling."""
        self._keys.report(key, "signalling")

    @abstractmethod
    def send_key(self, key: str, sounded: bool = False) -> None:
        """Press a key at the far end. If `sounded`, its tone is among the frames being sent already."""

    def pass_key(self, key: str, other: Stream) -> None:
        """Hand the latest key to the stream that this one's sound is relayed to."""
        other.send_key(key, sounded=self._keys.path == "tone")

    def close(self) -> None:
        self._phase.remove(self._tick)
        self.source = self.sink = None
        self.on_key = self._keys.on_key = lambda key: None
        self.on_lost = lambda: None

    @abstractmethod
    def _tick(self) -> None:
        """Send the source's next 20 ms, and give the sink the frames heard: one a tick, on average."""
