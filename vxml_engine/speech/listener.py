"""The caller's side of one recognition: it finds the speech, and streams only that to a decoder."""

from __future__ import annotations

import asyncio
import contextlib
import uuid
from bisect import bisect_right
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Hypothesis, Input, Recording
from vxml_engine.speech.endpointing import possible_pauses
from vxml_engine.speech.pcm import FRAME_SECONDS, SILENT_FRAME, seconds, to_pcm, to_samples, to_wav
from vxml_engine.speech.recognition import Task
from vxml_engine.speech.voice import ONSET_FRAMES, VoiceDetector

Call = Callable[..., Awaitable[Any]]
"""Runs a worker's method, given its name and arguments."""

LEAD_FRAMES = 20
"""Kept from before the onset, so that the first syllable is whole."""
ECHO_GAIN = 0.25
"""Echo among those would count as speech outside the grammar. It is not cut, as a word may begin under it."""
BATCH_FRAMES = 10
CONCEALED_FRAMES = 2
MAX_BACKLOG = 5.0
"""Seconds that decoding may fall behind before the app is told."""


class Listener:
    """Fed a frame every 20 ms, it completes `result` when the caller has spoken. It never blocks."""

    def __init__(
        self, call: Call, task: Task, voice: VoiceDetector, on_speech: Callable[[], None], hotword: bool
    ) -> None:
        self.result: asyncio.Future[Input] = asyncio.get_running_loop().create_future()
        self.hotword = hotword
        """While set, speech does not barge in, and all but a confident match is ignored."""
        self._call, self._task, self._voice, self._on_speech = call, task, voice, on_speech
        self._pauses = possible_pauses(task.listening)
        self._lead: deque[bytes] = deque(maxlen=LEAD_FRAMES)
        self._echoes: deque[bool] = deque(maxlen=LEAD_FRAMES)
        self._lost = 0
        self._frames: list[bytes] = []
        self._batched = self._pauses_passed = 0
        self._barged_in = False
        self._batches: asyncio.Queue[tuple[int, float | None]] = asyncio.Queue()
        """How many frames each batch reaches to, and the pause there if it may end the utterance."""
        self._worker = asyncio.create_task(self._work()) if task.grammars else None

    @property
    def speaking(self) -> bool:
        return bool(self._frames)

    def feed(self, frame: bytes | None, playing: bytes | None = None) -> None:
        """`frame` is None where no packet came; `playing` is what the caller is being sent."""
        if self._worker is None or self.result.done():
            return
        self._voice.feed(frame, playing)
        self._lead.append(frame := self._conceal(frame))
        self._echoes.append(self._voice.echo)
        if self._frames:
            self._frames.append(frame)
        elif self._voice.onset:
            self._frames = [
                to_pcm(to_samples(each) * ECHO_GAIN) if echo else each
                for each, echo in zip(self._lead, self._echoes, strict=True)
            ]
        else:
            return
        self._batch()
        # Speech that began under a hotword prompt counts as any other once it outlasts the prompt.
        if not (self.hotword or self._barged_in):
            self._barged_in = True
            self._on_speech()

    async def caught_up(self) -> None:
        """Wait for the decoder, when feeding faster than real time."""
        await self._batches.join()

    def close(self) -> None:
        if self._worker:
            self._worker.cancel()
        if not self.result.cancel() and not self.result.cancelled():
            self.result.exception()  # A failure that nobody waits for any longer is not worth a warning.

    def _conceal(self, frame: bytes | None) -> bytes:
        self._lost = 0 if frame else self._lost + 1
        return frame or (self._lead[-1] if self._lead and self._lost <= CONCEALED_FRAMES else SILENT_FRAME)

    def _batch(self) -> None:
        passed = bisect_right(self._pauses, self._voice.silence) if self._voice.silence else 0
        pause = self._voice.silence if passed > self._pauses_passed else None
        self._pauses_passed = passed
        if pause or len(self._frames) - self._batched >= BATCH_FRAMES:
            self._batched = len(self._frames)
            self._batches.put_nowait((self._batched, pause))
        if self._batches.qsize() * BATCH_FRAMES * FRAME_SECONDS > MAX_BACKLOG:
            self.result.set_exception(Event("error.noresource", "speech recognition is overloaded"))
            self.close()

    async def _work(self) -> None:
        try:
            await self._call("prepare", self._task)
            heard = await self._utterance()
            while not (self._barged_in or self._is_hotword(heard)):
                self._start_over()
                heard = await self._utterance()
            self.result.set_result(heard)
        except Event as event:
            self.result.set_exception(event)
        finally:
            self._start_over()

    async def _utterance(self) -> Input:
        key, sent = uuid.uuid4().hex, 0
        hypotheses: tuple[Hypothesis, ...] | None = None
        too_long = False
        try:
            while hypotheses is None:
                reach, pause = await self._batches.get()
                try:
                    pcm = b"".join(self._frames[sent:reach])
                    start, sent = None if sent else self._task, reach
                    too_long = self._overran(reach)
                    hypotheses = await self._call(
                        "hear", key, start, pcm, float("inf") if too_long else pause
                    )
                finally:
                    self._batches.task_done()
        finally:
            if sent and hypotheses is None:
                with contextlib.suppress(Event):
                    await self._call("abandon", key)
        recording = None
        if self._task.listening.recordutterance:
            pcm = b"".join(self._frames[:sent])
            recording = Recording(to_wav(pcm), seconds(pcm))
        return Input("voice", hypotheses, too_long, recording=recording, noise=self._voice.noise)

    def _overran(self, frames: int) -> bool:
        longest = self._task.listening.maxspeechtimeout
        return (frames - LEAD_FRAMES + ONSET_FRAMES) * FRAME_SECONDS - self._voice.silence > longest

    def _is_hotword(self, heard: Input) -> bool:
        level = self._task.listening.confidencelevel
        return not heard.too_long and any(guess.confidence >= level for guess in heard.hypotheses)

    def _start_over(self) -> None:
        self._voice.reset()
        self._frames = []
        self._batched = self._pauses_passed = 0
        while not self._batches.empty():
            self._batches.get_nowait()
            self._batches.task_done()
