"""Speaking and recognising without a call, through the same code as a call and as fast as it will go."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, repeat

from vxml_engine.interpreter.channel import Input, Listening
from vxml_engine.interpreter.prompts import Speech, Voice
from vxml_engine.speech.client import SpeechClient
from vxml_engine.speech.engines import choose_recognizer
from vxml_engine.speech.pcm import FRAME_SECONDS, RATE, to_frames
from vxml_engine.speech.recognition import recognizer
from vxml_engine.speech.settings import SpeechSettings


@dataclass(frozen=True, slots=True)
class Decision:
    input: Input
    at: float
    """How many seconds of the sound it took."""


class OfflineSpeech:
    def __init__(self, settings: SpeechSettings | None = None) -> None:
        self._settings = settings or SpeechSettings()
        self._client = SpeechClient.in_process()

    async def say(self, text: str, voice: Voice = Voice()) -> bytes:  # noqa: B008 (it is immutable)
        """The text as a caller would say it, after a moment's silence."""
        sentences = self._client.line(self._settings).synthesize(Speech(text, voice))
        return bytes(RATE // 2) + b"".join([pcm async for pcm in sentences])

    async def recognize(self, sound: bytes | Iterable[bytes | None], listening: Listening) -> Decision:
        """`sound` is PCM, or frames with None for lost ones. Silence follows its end."""
        frames = to_frames(sound) if isinstance(sound, bytes) else sound
        listener = self._client.line(self._settings).listen(listening)
        try:
            for count, frame in enumerate(chain(frames, repeat(None)), 1):
                listener.feed(frame)
                await listener.caught_up()
                elapsed = round(count * FRAME_SECONDS, 2)
                if listener.result.done() or (elapsed >= listening.timeout and not listener.speaking):
                    break
            return Decision(listener.result.result() if listener.result.done() else Input(), elapsed)
        finally:
            listener.close()

    def unheard(self, words: Iterable[str], language: str, lexicons: Iterable[str] = ()) -> list[str] | None:
        """Those of the words that the language's recogniser cannot hear; None if it has no recogniser."""
        choice = choose_recognizer(self._settings, language)
        return recognizer(choice).unheard(list(dict.fromkeys(words)), list(lexicons)) if choice else None
