"""The sound of audio files, decoded once and away from the clock."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from cachetools import LRUCache

from vxml_engine.interpreter.prompts import Audio
from vxml_engine.media import files
from vxml_engine.media.loans import Loan

CACHE_BYTES = 128 << 20

Borrow = Callable[[Loan], Awaitable[Audio]]


class SoundFiles:
    def __init__(self) -> None:
        self._cache: LRUCache[Audio, bytes] = LRUCache(CACHE_BYTES, lambda pcm: len(pcm) + 1000)
        self._decoding: dict[Audio, asyncio.Future[bytes]] = {}

    async def pcm(self, audio: Audio, borrow: Borrow | None) -> bytes:
        file = audio
        if borrow and isinstance(audio, Loan) and audio not in self._cache and audio not in self._decoding:
            file = await borrow(audio)
        if audio in self._cache:
            return self._cache[audio]
        if audio not in self._decoding:
            self._decoding[audio] = asyncio.get_running_loop().run_in_executor(None, files.decode, file)
            self._decoding[audio].add_done_callback(lambda _: self._keep(audio))
        return await asyncio.shield(self._decoding[audio])

    def _keep(self, audio: Audio) -> None:
        decoded = self._decoding.pop(audio)
        if not (decoded.exception() or audio.private):
            self._cache[audio] = decoded.result()
