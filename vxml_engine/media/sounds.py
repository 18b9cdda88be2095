"""The sound of audio files, decoded once and away from the clock."""

from __future__ import annotations

import asyncio

from cachetools import LRUCache

from vxml_engine.interpreter.prompts import Audio
from vxml_engine.media import files

CACHE_BYTES = 128 << 20


class SoundFiles:
    def __init__(self) -> None:
        self._cache: LRUCache[Audio, tuple[bytes, int]] = LRUCache(CACHE_BYTES, lambda entry: entry[1])
        self._decoding: dict[Audio, asyncio.Future[bytes]] = {}

    async def pcm(self, audio: Audio) -> bytes:
        if cached := self._cache.get(audio):
            return cached[0]
        if audio not in self._decoding:
            self._decoding[audio] = asyncio.get_running_loop().run_in_executor(None, files.decode, audio)
            self._decoding[audio].add_done_callback(lambda _: self._keep(audio))
        return await asyncio.shield(self._decoding[audio])

    def _keep(self, audio: Audio) -> None:
        decoded = self._decoding.pop(audio)
        if not (decoded.exception() or audio.private):
            self._cache[audio] = (decoded.result(), len(decoded.result()) + len(audio.data))
