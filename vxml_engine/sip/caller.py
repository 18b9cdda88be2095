"""A telephone for scripts and tests. It knows that a prompt has ended as a person does: by listening.

    async with Caller("sip:travel@127.0.0.1:5060") as caller:   # Dials; raises OSError if refused.
        await caller.listen()                  # The greeting, to its end.
        await caller.press("1")
        prompt = await caller.listen()         # None if nothing was said, or the server hung up first.
        await caller.say("rental car")         # Or play(pcm). Without listen() first, this barges in.
        await caller.listen()                  # To stay silent, listen again.
        await caller.until_hang_up()
    caller.heard, caller.exit_values

`call_id` is the SIP Call-ID. `server_call_id` is the name that a server of ours gives the call in its logs
and records. Sound is 8 kHz mono 16-bit PCM, and times are those of the event loop.
"""

from __future__ import annotations

import asyncio
import socket
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from typing import Self
from urllib.parse import parse_qsl

import numpy as np

from vxml_engine.interpreter.prompts import Speech, Voice
from vxml_engine.media.clock import Clock
from vxml_engine.media.parameters import CodecName
from vxml_engine.media.udp import open_stream
from vxml_engine.sip.digest import Credentials
from vxml_engine.sip.endpoint import CALL_HEADER, Endpoint
from vxml_engine.sip.outgoing import Destination, OutgoingCall
from vxml_engine.sip.settings import SipSettings, Tls
from vxml_engine.sip.transport import Sockets
from vxml_engine.sip.uri import Uri, escape
from vxml_engine.speech.client import SpeechClient
from vxml_engine.speech.interfaces import CALLER
from vxml_engine.speech.pcm import FRAME_SECONDS, SILENT_FRAME, to_frames
from vxml_engine.speech.settings import SpeechSettings

AUDIBLE = 300
"""A frame whose peak passes this, about -40 dBFS, is sound."""


@dataclass(frozen=True, slots=True)
class HeardPrompt:
    start: float
    end: float
    delay: float
    """To its start from the answer, our last audible sound, our last key's start, or the prompt before."""
    pcm: bytes


class Caller:
    def __init__(
        self,
        uri: str,
        *,
        user: str = "caller",
        password: str | None = None,
        codecs: Sequence[CodecName] = ("PCMU", "PCMA", "G722"),
        srtp: bool = False,
        ca_file: str | None = None,
        headers: Sequence[tuple[str, str]] = (),
        timeout: float = 32.0,
        trace: bool = False,
    ) -> None:
        if not (target := Uri.parse(uri)).host:
            raise ValueError(f"{uri!r} names no host: dial sip:NAME@HOST:PORT")
        credentials = None if password is None else Credentials(user, password)
        identity = str(Uri("sip", escape(user), target.host))
        self._destination = Destination(target, None, identity, credentials, srtp, list(headers))
        self._settings = SipSettings(codecs=tuple(codecs), tls=Tls(ca_file=ca_file), trace=trace)
        self._timeout = timeout
        self.heard = bytearray()
        """The whole call so far."""
        self.last_sound = 0.0
        """When the server was last audible."""
        self.last_input = 0.0
        self._outbox: deque[bytes] = deque()
        self._start: tuple[float, int] | None = None
        self._end = 0
        self._previous = 0.0

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        settings = self._settings.model_copy(update={"listen": (await self._own_address(),)})
        async with AsyncExitStack() as stack:
            endpoint = Endpoint(settings, Sockets(settings))
            await endpoint.open()
            stack.push_async_callback(endpoint.close)
            outgoing = await OutgoingCall.to(endpoint, self._destination)
            self._stream = stream = open_stream(Clock(), outgoing.flow.local[0])
            stack.callback(stream.close)
            stream.source, stream.sink, outgoing.on_media = self._speak, self._hear, stream.configure
            try:
                async with asyncio.timeout(self._timeout):
                    self.session = await outgoing.invite(stream.port)
            except TimeoutError:
                raise OSError(f"no answer in {self._timeout:g} s; is `vxml serve` running there?") from None
            stack.callback(self.session.hang_up)
            self._previous = self._loop.time()
            self._cleanup = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    @property
    def call_id(self) -> str:
        return self.session.dialog.call_id

    @property
    def server_call_id(self) -> str | None:
        return self.session.first.get(CALL_HEADER.lower()) or None

    @property
    def ended(self) -> bool:
        return self.session.ended.done()

    @property
    def exit_values(self) -> dict[str, str]:
        """What the server's BYE held (RFC 5552): JSON texts by name, and `__reason`."""
        return dict(parse_qsl(self.session.bye.body.decode(errors="replace"))) if self.session.bye else {}

    async def listen(self, timeout: float = 10.0, quiet: float = 0.9) -> HeardPrompt | None:
        """Wait up to `timeout` for sound, and then until there has been none for `quiet` seconds."""
        await self._until(lambda: self._start is not None, timeout)
        if not self._start:
            return None
        await self._until(lambda: self._loop.time() - self.last_sound >= quiet, 3600)
        (start, offset), self._start = self._start, None
        delay, self._previous = start - max(self._previous, self.last_input), self.last_sound
        return HeardPrompt(start, self.last_sound, delay, bytes(self.heard[offset : self._end]))

    async def say(self, text: str, language: str = "en-US") -> None:
        await self.play(await synthesize(text, language))

    async def play(self, pcm: bytes) -> None:
        """Return when it has all been sent."""
        self._start = None
        self._outbox.extend(to_frames(pcm))
        await self._until(lambda: not self._outbox, 3600)

    async def press(self, keys: str) -> None:
        for key in check_keys(keys):
            self._start, self.last_input = None, self._loop.time()
            self._stream.send_key(key)
            await self._until(lambda: not self._stream.sending_keys, 5)

    async def until_hang_up(self, timeout: float = 10.0) -> bool:
        """Whether the call ended in time."""
        await asyncio.wait([self.session.ended], timeout=timeout)
        return self.ended

    async def _until(self, condition: Callable[[], bool], timeout: float) -> None:
        deadline = self._loop.time() + timeout
        while not (condition() or self.ended) and self._loop.time() < deadline:
            await asyncio.sleep(FRAME_SECONDS)

    def _speak(self) -> bytes | None:
        frame = self._outbox.popleft() if self._outbox else None
        if frame and _audible(frame):
            self.last_input = self._loop.time() + FRAME_SECONDS
        return frame

    def _hear(self, frame: bytes | None, playing: bytes | None) -> None:
        self.heard += frame or SILENT_FRAME
        if frame and _audible(frame):
            self.last_sound, self._end = self._loop.time(), len(self.heard)
            self._start = self._start or (self.last_sound, self._end - len(frame))

    async def _own_address(self) -> str:
        """Loopback for a server on this machine, so that a trial call opens nothing to the network."""
        host = self._destination.uri.host
        try:
            found = await self._loop.getaddrinfo(host, None, type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError):
            raise OSError(f"cannot find the host {host}") from None
        server = min((ip_address(each[4][0]) for each in found), key=lambda each: each.version)
        if server.version == 6:
            return "[::1]:0" if server.is_loopback else "[::]:0"
        return "127.0.0.1:0" if server.is_loopback else "0.0.0.0:0"


def check_keys(keys: str) -> str:
    keys = "".join(keys.upper().split())
    if wrong := set(keys) - set("0123456789*#ABCD"):
        raise ValueError(f"a telephone has no key {min(wrong)!r}")
    return keys


async def synthesize(text: str, language: str = "en-US") -> bytes:
    """The first use loads a voice, which stalls the event loop: do that before dialling."""
    line = _speech().line(SpeechSettings())
    return b"".join([pcm async for pcm in line.synthesize(Speech(text, Voice(language, CALLER)))])


@cache
def _speech() -> SpeechClient:
    return SpeechClient.in_process()


def _audible(frame: bytes) -> bool:
    return bool(np.frombuffer(frame, np.int16).max() > AUDIBLE)
