"""Speech where only key grammars are active: it still barges in (section 4.1.5.1), and matches nothing."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from vxml_engine.grammar.base import Progress
from vxml_engine.interpreter.channel import Input, Listening
from vxml_engine.speech.endpointing import pause_needed
from vxml_engine.speech.pcm import FRAME_SECONDS
from vxml_engine.speech.voice import VoiceDetector


class Unheard:
    """It stands in for a `Listener`, and needs no recogniser."""

    def __init__(self, listening: Listening, on_speech: Callable[[], None]) -> None:
        self.result: asyncio.Future[Input] = asyncio.get_running_loop().create_future()
        self.hotword = self.speaking = False
        self._listening, self._on_speech = listening, on_speech
        self._voice = VoiceDetector(listening.sensitivity)
        self._pause = pause_needed(listening, Progress.DEAD)
        self._seconds = 0.0

    def feed(self, frame: bytes | None, playing: bytes | None) -> None:
        if self.hotword or self.result.done():
            return
        self._voice.feed(frame, playing)
        if not self._voice.onset:
            return
        if not self.speaking:
            self.speaking = True
            self._on_speech()
        self._seconds += FRAME_SECONDS
        silence = self._voice.silence
        too_long = self._seconds - silence > self._listening.maxspeechtimeout
        if too_long or (silence and silence >= self._pause):
            self.result.set_result(Input("voice", too_long=too_long, noise=self._voice.noise))

    def close(self) -> None:
        self.result.cancel()
