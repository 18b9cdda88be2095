"""Audio files are lent to a media worker by name, so that one it already has does not cross again.

Copying a few megabytes of hold music for every call would make that worker's clock late.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace

from cachetools import LRUCache, cached

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Input, Listening
from vxml_engine.interpreter.prompts import Audio, Prompt, Segment
from vxml_engine.interpreter.recognition import understand
from vxml_engine.media.files import is_playable

CACHE_BYTES = 64 << 20


@dataclass(frozen=True, slots=True)
class Loan(Audio):
    """Its `data` is the digest of the file's."""


@cached(LRUCache(CACHE_BYTES, lambda known: known[2]), key=lambda audio: audio)
def _examine(audio: Audio) -> tuple[Loan, bool, int]:
    loan = Loan(audio.url, hashlib.sha256(audio.data).digest(), audio.media_type)
    return loan, is_playable(audio), len(audio.data) + 1000


class Lender:
    """What a call's dialog has and its media worker lacks: its files, and the meanings of its grammars.

    Private files are never lent or cached.
    """

    def __init__(self) -> None:
        self._files: dict[Loan, Audio] = {}
        """Those of the latest prompts."""
        self.listening = Listening()
        """That of the latest request."""

    def can_play(self, audio: Audio) -> bool:
        return is_playable(audio) if audio.private else _examine(audio)[1]

    def prompts(self, prompts: tuple[Prompt, ...]) -> tuple[Prompt, ...]:
        self._files = {}
        return tuple(
            replace(prompt, segments=tuple(map(self._segment, prompt.segments)))
            if Audio in map(type, prompt.segments)
            else prompt
            for prompt in prompts
        )

    def audio(self, audio: Audio) -> Audio:
        if audio.private:
            return audio
        self._files[loan := _examine(audio)[0]] = audio
        return loan

    def file(self, loan: Loan) -> Audio:
        return self._files[loan]

    def understands(self, heard: Input) -> bool:
        try:
            return bool(understand(heard, self.listening))
        except Event:  # A faulty tag, which the app must be told of.
            return True

    def _segment(self, segment: Segment) -> Segment:
        return self.audio(segment) if isinstance(segment, Audio) else segment
