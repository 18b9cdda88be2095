"""The synthesis worker, and the cutting of speech into the sentences that it renders."""

from __future__ import annotations

import re
import textwrap
from dataclasses import replace
from functools import cache, lru_cache

from cachetools import LRUCache

from vxml_engine.interpreter.prompts import Speech
from vxml_engine.speech import engines
from vxml_engine.speech.interfaces import Choice, Synthesizer

CACHE_BYTES = 64 << 20
LONGEST_SENTENCE = 300
"""In characters. It bounds how long one call's prompt can keep the worker from the others."""
LONGEST_REMEMBERED = 2000

_UNSPEAKABLE = re.compile(r"[\s\x00-\x1f\x7f\ud800-\udfff]+")
# A full stop after an initial or a short title, as in "Dr. J. Smith", ends no sentence.
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DJMS][rst]\.)(?<!\bMrs\.) (?![a-z])|(?<=[。！？]) ?"
)


def sentences(speech: Speech) -> list[Speech]:
    if speech.phonemes:
        return [speech]
    return _cut(speech) if speech.private or len(speech.text) > LONGEST_REMEMBERED else _cut_once(speech)


def _cut(speech: Speech) -> list[Speech]:
    whole = _SENTENCE_END.split(_UNSPEAKABLE.sub(" ", speech.text))
    return [replace(speech, text=text) for part in whole for text in textwrap.wrap(part, LONGEST_SENTENCE)]


_cut_once = lru_cache(4096)(_cut)


class SoundCache(LRUCache[tuple[Choice, Speech], bytes]):
    """Rendered sentences, in memory only."""

    def __init__(self, max_bytes: int) -> None:
        super().__init__(max_bytes, getsizeof=lambda pcm: len(pcm) + 1000)

    def keep(self, choice: Choice, sentence: Speech, pcm: bytes) -> None:
        if self.getsizeof(pcm) <= self.maxsize:
            self[choice, sentence] = pcm


@cache
def synthesizer(choice: Choice) -> Synthesizer:
    engine: Synthesizer = engines.load("synthesizers", choice)
    return engine


class SynthesisService:
    def __init__(self) -> None:
        self._cache = SoundCache(CACHE_BYTES)

    def load(self, choice: Choice) -> None:
        synthesizer(choice)

    def synthesize(self, choice: Choice, sentence: Speech) -> bytes:
        if (pcm := self._cache.get((choice, sentence))) is None:
            pcm = synthesizer(choice).synthesize(sentence)
            if not sentence.private:
                self._cache.keep(choice, sentence, pcm)
        return pcm
