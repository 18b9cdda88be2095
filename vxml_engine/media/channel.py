"""The audio Channel: prompts, input, recordings and transfers on a `Stream`."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, Protocol

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import (
    HANGUP,
    Input,
    Listening,
    Record,
    Recorded,
    Transfer,
    TransferOutcome,
    Transferred,
)
from vxml_engine.interpreter.keypad import Keypad
from vxml_engine.interpreter.prompts import Audio, Prompt, Speech
from vxml_engine.media import files
from vxml_engine.media.bridge import Bridge
from vxml_engine.media.collector import Collector, Judge
from vxml_engine.media.playback import Playback
from vxml_engine.media.recording import Recorder, beep, converted
from vxml_engine.media.sounds import Borrow, SoundFiles
from vxml_engine.media.stream import Stream
from vxml_engine.speech.client import Line as SpeechLine

LAST_WORD_SECONDS = 0.12
"""Phones fall silent at a BYE, with the end of the prompt still in their jitter buffer."""


class Line(Protocol):
    """The signalling of one call."""

    def hang_up(self, values: dict[str, Any]) -> None: ...

    async def transfer(self, request: Transfer) -> TransferOutcome:
        """Return when the caller has been handed over, or the callee is done. Cancelling drops the callee."""


class AudioChannel:
    def __init__(self, stream: Stream, line: Line, speech: SpeechLine, sound_files: SoundFiles) -> None:
        self.bridge: Bridge | None = None
        """During a transfer: where signalling attaches the second leg."""
        self.borrow: Borrow | None = None
        """Gets the file of a `Loan`, where the dialog is in another process."""
        self.judge: Judge | None = None
        self.speech = speech
        self._stream, self._line, self._files = stream, line, sound_files
        self._loop = asyncio.get_running_loop()
        self._gone: asyncio.Future[str] = self._loop.create_future()
        self._keypad = Keypad()
        self._collector: Collector | None = None
        self._deaf = False
        self._sounds_until = 0.0
        stream.on_key = self._press

    def caller_left(self, message: str = "") -> None:
        """The app gets the `message` with the hang-up."""
        if not self._gone.done():
            self._gone.set_result(message)

    async def can_play(self, audio: Audio) -> bool:
        return files.is_playable(audio)

    async def play(self, prompts: tuple[Prompt, ...]) -> None:
        try:
            with self._playing(prompts, self._guard_keys) as playback:
                await self._until(playback.done)
        finally:
            self._deaf = False
        self._sounds_until = self._loop.time() + LAST_WORD_SECONDS

    async def collect(self, prompts: tuple[Prompt, ...], listening: Listening) -> Input:
        with self._collecting(listening) as collector:
            mark = await self._prompt(prompts, collector, listening.timeout)
            await self._until(collector.result)
            heard = collector.result.result()
        if heard.recording and heard.recording.media_type != listening.utterance_type:
            heard = replace(heard, recording=await converted(heard.recording, listening.utterance_type))
        return replace(heard, mark=mark) if mark else heard

    async def record(self, prompts: tuple[Prompt, ...], request: Record) -> Recorded:
        files.check_recordable(request.media_type)
        if request.beep:
            prompts = (*prompts, replace(beep(), bargein=not prompts or prompts[-1].bargein))
        with self._collecting(request.listening, hotword=True, any_key=request.dtmfterm) as collector:
            mark = await self._prompt(prompts, collector)
            recorder = Recorder(request, self.speech.voice)

            def hear(frame: bytes | None, playing: bytes | None) -> None:
                recorder.hear(frame, playing)
                collector.hear(frame, playing)

            self._stream.sink = hear
            await _first(recorder.done, collector.result, self._gone)
            heard = collector.result.result() if collector.result.done() else Input()
        recording = await recorder.recording()
        return Recorded(recording, replace(heard, mark=mark), recorder.maxtime, self._gone.done())

    async def transfer(self, prompts: tuple[Prompt, ...], request: Transfer) -> Transferred:
        with self._collecting(request.listening, hotword=True) as collector:
            mark = await self._prompt(prompts, collector)
            outcome, duration = None, 0.0
            if not collector.result.done():
                outcome, duration = await self._connect(request, collector)
            if outcome:
                return Transferred(outcome, duration, Input(mark=mark))
            return Transferred("near_end_disconnect", duration, replace(collector.result.result(), mark=mark))

    async def played_out(self) -> None:
        if (left := self._sounds_until - self._loop.time()) > 0:
            await asyncio.wait([self._gone], timeout=left)

    async def hang_up(self, values: dict[str, Any]) -> None:
        await self.played_out()
        if not self._gone.done():
            self.caller_left()
            self._line.hang_up(values)

    async def _connect(self, request: Transfer, collector: Collector) -> tuple[TransferOutcome | None, float]:
        """The outcome, or None for a hotword, and how long the two were connected."""
        bridge = self.bridge = Bridge(self._stream, request)

        def hear(frame: bytes | None, playing: bytes | None) -> None:
            bridge.hear(frame)
            collector.hear(frame, playing)

        self._stream.sink = hear
        # Signalling has no use for the grammars or the sound.
        signalling = self._loop.create_task(
            self._line.transfer(replace(request, listening=Listening(), transferaudio=None))
        )
        try:
            if request.type != "blind":
                await self._ring(request, bridge, signalling, collector.result)
            if request.type == "bridge":
                await _first(signalling, collector.result, bridge.expired, self._gone)
            elif request.type == "blind" or not collector.result.done():
                await _first(signalling, self._gone)
            if signalling.done() and not (self._gone.done() and signalling.exception()):
                return signalling.result(), bridge.duration
            self._check_caller()
            return None if collector.result.done() else "maxtime_disconnect", bridge.duration
        finally:
            signalling.cancel()
            bridge.close()
            self.bridge = None

    async def _ring(self, request: Transfer, bridge: Bridge, *ends: asyncio.Future[Any]) -> None:
        music = (Prompt((request.transferaudio,)),) if request.transferaudio else ()
        with self._playing(music) as playback:
            await _first(playback.done, bridge.answered, self._gone, *ends)
        bridge.listen_in()
        await _first(bridge.answered, self._gone, *ends)

    async def _prompt(
        self, prompts: tuple[Prompt, ...], collector: Collector, timeout: float | None = None
    ) -> tuple[str, float] | None:
        """Play until the end or a barge-in, and give the last mark."""
        with self._playing(prompts, collector.prompt_began, collector) as playback:
            await self._until(playback.done, collector.result)
        collector.prompts_ended(timeout)
        return playback.mark

    @contextmanager
    def _playing(
        self,
        prompts: tuple[Prompt, ...],
        on_prompt: Callable[[Prompt], None] = lambda prompt: None,
        collector: Collector | None = None,
    ) -> Iterator[Playback]:
        self._check_caller()
        self._keypad.expect(prompts)
        playback = Playback(self._stream, self._sounds, on_prompt)
        if collector:
            collector.on_bargein = playback.stop
        try:
            playback.start(prompts)
            yield playback
        finally:
            playback.stop()

    @contextmanager
    def _collecting(self, listening: Listening, **options: bool) -> Iterator[Collector]:
        with closing(Collector(self._keypad, self.speech, listening, self.judge, **options)) as collector:
            self._collector, self._stream.sink = collector, collector.hear if collector.listener else None
            try:
                yield collector
            finally:
                self._collector = self._stream.sink = None

    async def _sounds(self, segment: Speech | Audio) -> AsyncIterator[bytes]:
        if isinstance(segment, Audio):
            yield await self._files.pcm(segment, self.borrow)
        else:
            async for pcm in self.speech.synthesize(segment):
                yield pcm

    def _guard_keys(self, prompt: Prompt) -> None:
        self._deaf = not prompt.bargein
        if self._deaf:
            self._keypad.clear()

    def _press(self, key: str) -> None:
        if self._deaf:
            return
        self._keypad.press(key, self._loop.time())
        if self._collector:
            self._collector.take_keys()
            if self.bridge and not self._collector.result.done():
                self.bridge.press(key)

    async def _until(self, *futures: asyncio.Future[Any]) -> None:
        """Wait for one of them, and raise its event, or the hang-up."""
        await _first(*futures, self._gone)
        for future in futures:
            if future.done():
                future.result()
                return
        self._check_caller()

    def _check_caller(self) -> None:
        if self._gone.done():
            raise Event(HANGUP, self._gone.result())


async def _first(*futures: asyncio.Future[Any]) -> None:
    if not any(future.done() for future in futures):
        await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
