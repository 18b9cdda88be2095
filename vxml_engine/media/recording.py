"""The sound of a `<record>` (section 2.3.6), from when the caller begins to speak."""

from __future__ import annotations

import asyncio
from functools import cache

from vxml_engine.interpreter.channel import Record, Recording
from vxml_engine.interpreter.prompts import Audio, Prompt
from vxml_engine.media import files
from vxml_engine.media.tones import tone
from vxml_engine.speech.pcm import FRAME_BYTES, FRAME_SECONDS, SILENT_FRAME, seconds
from vxml_engine.speech.voice import VoiceDetector

MARGIN_BYTES = 25 * FRAME_BYTES
"""What is kept of the quiet before and after the speech."""


@cache
def beep() -> Prompt:
    sound = Audio("builtin:beep", files.encode(tone(0.25, 1000), "audio/x-wav"))
    return Prompt((sound,))


class Recorder:
    """`done` completes upon `timeout` with no speech, upon final silence, or at `maxtime`."""

    def __init__(self, request: Record, voice: VoiceDetector) -> None:
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.maxtime = False
        self._request, self._voice = request, voice
        self._longest = round(min(request.maxtime, files.MAX_SECONDS) / FRAME_SECONDS) * FRAME_BYTES
        self._pcm = bytearray()
        self._waited = 0
        self._began = False
        voice.reset()

    def hear(self, frame: bytes | None, playing: bytes | None) -> None:
        if self.done.done():
            return
        self._pcm += frame or SILENT_FRAME
        self._voice.feed(frame, playing)
        self._began |= self._voice.onset
        if not self._began:
            del self._pcm[:-MARGIN_BYTES]
            self._waited += 1
            if self._waited * FRAME_SECONDS >= self._request.listening.timeout:
                self.done.set_result(None)
        elif len(self._pcm) >= self._longest:
            self.maxtime = True
            self.done.set_result(None)
        elif self._voice.silence and self._voice.silence >= self._request.finalsilence:
            quiet = round(self._voice.silence / FRAME_SECONDS) * FRAME_BYTES
            del self._pcm[len(self._pcm) - quiet + MARGIN_BYTES :]
            self.done.set_result(None)

    async def recording(self) -> Recording | None:
        if not self._began:
            return None
        return await _encoded(bytes(self._pcm[: self._longest]), self._request.media_type)


async def converted(recording: Recording, media_type: str) -> Recording:
    audio = Audio("recording", recording.data, recording.media_type)
    return await _encoded(await asyncio.to_thread(files.decode, audio), media_type)


async def _encoded(pcm: bytes, media_type: str) -> Recording:
    return Recording(await asyncio.to_thread(files.encode, pcm, media_type), seconds(pcm), media_type)
