"""Playing prompts: their sound is prepared a little ahead, and the clock takes it a frame at a time."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable

from vxml_engine.events import Event
from vxml_engine.interpreter.prompts import Audio, Break, Mark, Prompt, Speech
from vxml_engine.media.stream import Stream
from vxml_engine.speech.pcm import FRAME_BYTES, RATE

AHEAD_BYTES = 3 * 2 * RATE
"""No more is prepared while this much waits: a caller who barges in would not hear it."""
ONE_SECOND = bytes(2 * RATE)

Sounds = Callable[[Speech | Audio], AsyncIterator[bytes]]


class Playback:
    """`on_prompt` is told as each prompt begins. `done` completes after the last, or upon `stop`."""

    __slots__ = (
        "_loop",
        "_mark",
        "_on_prompt",
        "_passed",
        "_pcm",
        "_position",
        "_preparing",
        "_queue",
        "_queued",
        "_sounds",
        "_stream",
        "done",
        "mark",
    )

    def __init__(self, stream: Stream, sounds: Sounds, on_prompt: Callable[[Prompt], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self.done: asyncio.Future[None] = self._loop.create_future()
        self.mark: tuple[str, float] | None = None
        """The last mark reached, and the seconds of sound played since."""
        self._stream, self._sounds, self._on_prompt = stream, sounds, on_prompt
        self._queue: deque[bytes | Mark | Prompt | Event | None] = deque()
        self._pcm, self._position = b"", 0
        self._queued = self._passed = 0
        """Bytes put in the queue, and bytes played before those of `_pcm`."""
        self._mark: tuple[str, int] | None = None
        self._preparing: asyncio.Task[None] | None = None

    def start(self, prompts: tuple[Prompt, ...]) -> None:
        if prompts:
            self._on_prompt(prompts[0])  # Type-ahead stops it here, before anything is synthesised.
        if not prompts:
            self.stop()
        elif not self.done.done():
            self._stream.source = self._next_frame
            self._preparing = self._loop.create_task(self._prepare(prompts))

    def stop(self, error: Event | None = None) -> None:
        if self.done.done():
            return
        if self._stream.source == self._next_frame:
            self._stream.source = None
        if self._preparing:
            self._preparing.cancel()
            self._preparing = None
        if self._mark:
            self.mark = (self._mark[0], (self._passed + self._position - self._mark[1]) / (2 * RATE))
        self._queue.clear()
        if error:
            self.done.set_exception(error)
            self.done.exception()  # Its waiter may have gone.
        else:
            self.done.set_result(None)

    async def _prepare(self, prompts: tuple[Prompt, ...]) -> None:
        try:
            for number, prompt in enumerate(prompts):
                if number:
                    self._queue.append(prompt)
                for segment in prompt.segments:
                    match segment:
                        case Mark():
                            self._queue.append(segment)
                        case Break(seconds):
                            for left in range(round(seconds * RATE) * 2, 0, -len(ONE_SECOND)):
                                await self._put(ONE_SECOND[:left])
                        case _:
                            async for pcm in self._sounds(segment):
                                await self._put(pcm)
        except Event as event:
            self._queue.append(event)
        finally:
            self._queue.append(None)

    async def _put(self, pcm: bytes) -> None:
        self._queue.append(pcm)
        self._queued += len(pcm)
        if (excess := self._queued - self._passed - self._position - AHEAD_BYTES) > 0:
            await asyncio.sleep(excess / (2 * RATE))

    def _next_frame(self) -> bytes | None:
        frame = self._pcm[self._position : self._position + FRAME_BYTES]
        self._position += len(frame)
        if len(frame) == FRAME_BYTES:
            return frame
        while len(frame) < FRAME_BYTES and self._queue:
            match item := self._queue.popleft():
                case bytes():
                    more = item[: FRAME_BYTES - len(frame)]
                    self._passed += len(self._pcm)
                    self._pcm, self._position, frame = item, len(more), frame + more
                case Mark(name):
                    self._mark = (name, self._passed + self._position)
                case Prompt():
                    self._on_prompt(item)
                case _:
                    self.stop(item)
        return frame.ljust(FRAME_BYTES, b"\0") if frame else None
