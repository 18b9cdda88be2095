"""A WebRTC worker: it keeps handshakes and browsers' packets away from SIP and the audio clock."""

from __future__ import annotations

import asyncio
import time
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from vxml_engine.media.keys import KEYS
from vxml_engine.media.parameters import RtpParameters
from vxml_engine.webrtc.settings import WebRtcSettings
from vxml_engine.workers.remote import Remote

if TYPE_CHECKING:
    from vxml_engine.webrtc.peer import Peer

MAX_KEYS = 64
"""In one second. Each passes through the main process, and a caller may be anyone."""

_closing: set[asyncio.Task[None]] = set()


class Owner(Protocol):
    """What the main process offers to a browser's leg."""

    def pressed(self, keys: str) -> None: ...
    def left(self) -> None: ...


class Gateway:
    def __init__(self, settings: WebRtcSettings) -> None:
        self._settings = settings
        # aiortc is slow to load, and the main process needs none of it.
        import_module("vxml_engine.webrtc.peer")

    def open(self, owner: Remote) -> BrowserLeg:
        return BrowserLeg(self._settings, owner)


class BrowserLeg:
    """Closing the pair lets the browser go."""

    def __init__(self, settings: WebRtcSettings, owner: Remote) -> None:
        self._settings, self._owner = settings, owner
        self._peer: Peer
        self._second = self._pressed = 0

    async def answer(self, offer: str, media_port: int, local_only: bool) -> tuple[str, RtpParameters]:
        from vxml_engine.webrtc.offer import Offer
        from vxml_engine.webrtc.peer import Peer

        left = partial(self._owner.send, Owner.left)
        self._peer = Peer(self._settings, Offer(offer), self._read_keys, left, local_only)
        self._owner.on_close = self._close
        return await self._peer.answer(media_port)

    async def connect(self) -> None:
        await self._peer.connect()

    def _read_keys(self, text: str) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._pressed = second, 0
        keys = text.strip().upper()
        if 0 < len(keys) <= MAX_KEYS - self._pressed and set(keys) <= set(KEYS):
            self._pressed += len(keys)
            self._owner.send(Owner.pressed, keys)

    def _close(self) -> None:
        _closing.add(task := asyncio.create_task(self._peer.close()))
        task.add_done_callback(_closing.discard)
