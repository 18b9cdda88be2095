"""What calls use to speak and to listen. The work itself is done by the speech workers."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import cycle, zip_longest
from typing import Any

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Listening
from vxml_engine.interpreter.prompts import Speech
from vxml_engine.speech.engines import choose_recognizer, choose_synthesizer
from vxml_engine.speech.listener import Call, Listener
from vxml_engine.speech.recognition import RecognitionService, Task
from vxml_engine.speech.settings import SpeechSettings
from vxml_engine.speech.synthesis import SoundCache, SynthesisService, sentences
from vxml_engine.speech.voice import NoiseFloor, VoiceDetector

log = logging.getLogger(__name__)

SHARED_CACHE_BYTES = 32 << 20
PRIVATE_CACHE_BYTES = 256 << 10


class SpeechClient:
    """One process's way to the speech workers."""

    def __init__(self, recognition: Sequence[Call], synthesis: Call) -> None:
        self._recognition = [partial(_as_events, call) for call in recognition]
        self._turns = cycle(self._recognition)
        self._synthesis = partial(_as_events, synthesis)
        self._cache = SoundCache(SHARED_CACHE_BYTES)

    @classmethod
    def in_process(cls) -> SpeechClient:
        """For tools and tests: the engines run right here, and block the event loop while they do."""
        return cls([partial(_directly, RecognitionService())], partial(_directly, SynthesisService()))

    def line(self, settings: SpeechSettings) -> Line:
        return Line(self, settings)

    async def warm_up(self, settings: SpeechSettings, language: str = "en-US") -> None:
        loads = [self._synthesis("load", choose_synthesizer(settings, language))]
        if choice := choose_recognizer(settings, language):
            loads += [call("load", choice) for call in self._recognition]
        await asyncio.gather(*loads)

    async def render_ahead(self, speeches: Iterable[Speech], settings: SpeechSettings) -> None:
        """One sentence at a time, so that a live prompt waits for one at most."""
        for speech in speeches:
            with contextlib.suppress(Event):  # The call that plays it will be told.
                for sentence in [] if speech.private else sentences(speech):
                    await self.render(sentence, settings)

    async def render(
        self, sentence: Speech, settings: SpeechSettings, own: SoundCache | None = None
    ) -> bytes:
        """A private sentence is kept only in the caller's `own` cache."""
        choice = choose_synthesizer(settings, sentence.voice.language)
        cache = own if sentence.private else self._cache
        if cache is not None and (known := cache.get((choice, sentence))) is not None:
            return known
        pcm: bytes = await self._synthesis("synthesize", choice, sentence)
        if cache is not None:
            cache.keep(choice, sentence, pcm)
        return pcm

    def next_recognition_worker(self) -> Call:
        return next(self._turns)


class Line:
    """Speech for one call."""

    def __init__(self, client: SpeechClient, settings: SpeechSettings) -> None:
        self.voice = VoiceDetector()
        """Plain voice activity, for recordings."""
        self._client, self._settings = client, settings
        self._floor = NoiseFloor()
        self._private = SoundCache(PRIVATE_CACHE_BYTES)

    async def synthesize(self, speech: Speech) -> AsyncIterator[bytes]:
        for sentence in sentences(speech):
            yield await self._client.render(sentence, self._settings, self._private)

    def listen(
        self, listening: Listening, on_speech: Callable[[], None] = lambda: None, hotword: bool = False
    ) -> Listener:
        """Start preparing the grammars. If none can be heard, the listener never gives a result."""
        heard = []
        for grammar, weight in zip_longest(listening.grammars, listening.weights):
            if "voice" in grammar.modes & listening.inputmodes:
                language = grammar.language or listening.language
                if choice := choose_recognizer(self._settings, language):
                    heard.append((choice, grammar, 1.0 if weight is None else weight))
                else:
                    _warn_of(language)
        voice = VoiceDetector(listening.sensitivity, self._floor)
        worker = self._client.next_recognition_worker()
        return Listener(worker, Task(listening, tuple(heard)), voice, on_speech, hotword)


@lru_cache
def _warn_of(language: str) -> None:
    log.warning("No recogniser for %s, so only keys work: try `vxml models pull %s`", language, language)


async def _directly(service: object, method: str, *args: Any) -> Any:
    return getattr(service, method)(*args)


async def _as_events(call: Call, method: str, *args: Any) -> Any:
    try:
        return await call(method, *args)
    except Event:
        raise
    except Exception as error:
        raise Event("error.noresource", f"a speech engine failed: {error!r}") from error
