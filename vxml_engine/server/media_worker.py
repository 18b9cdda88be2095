"""A media worker: RTP and the audio Channels of its calls. No app's code runs here."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any, Protocol, get_args

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import HANGUP, Transfer, TransferOutcome
from vxml_engine.interpreter.prompts import Prompt, Speech
from vxml_engine.media.channel import AudioChannel
from vxml_engine.media.clock import Clock
from vxml_engine.media.codecs import make_codec
from vxml_engine.media.loans import Lender
from vxml_engine.media.parameters import CodecName, RtpParameters
from vxml_engine.media.sounds import SoundFiles
from vxml_engine.media.udp import Ports, UdpStream
from vxml_engine.speech.client import SpeechClient
from vxml_engine.speech.settings import SpeechSettings
from vxml_engine.workers.address import Address, Client
from vxml_engine.workers.remote import Remote


class Signalling(Protocol):
    """What the main process offers to a leg."""

    def lost(self) -> None: ...
    def hang_up(self, values: dict[str, Any]) -> None: ...
    async def transfer(self, request: Transfer) -> TransferOutcome: ...


class MediaWorker:
    def __init__(
        self, ports: tuple[int, int], timeout: float, recognition: Sequence[Address], synthesis: Address
    ) -> None:
        self.clock, self.ports, self.timeout = Clock(), Ports(*ports), timeout
        self.sound_files = SoundFiles()
        self.speech = SpeechClient(
            [partial(_call, Client(each)) for each in recognition], partial(_call, Client(synthesis))
        )
        self.channels: dict[str, AudioChannel] = {}
        self.default_speech = SpeechSettings()
        # Loading any of these during a call would stall the clock.
        for name in get_args(CodecName):
            make_codec(name)
        for module in ("soxr", "vxml_engine.grammar.loader", "vxml_engine.grammar.intents"):
            import_module(module)
        gc.set_threshold(20_000)  # Each collection makes some packets late.

    def open_leg(self, signalling: Remote, call: str, callee: bool) -> Leg:
        return Leg(self, signalling, call, callee)

    def attach(self, dialog: Remote, call: str, speech: SpeechSettings) -> AudioChannel:
        if not (channel := self.channels.get(call)):
            raise Event(HANGUP)
        channel.speech, channel.borrow = self.speech.line(speech), partial(dialog.call, Lender.file)
        channel.judge = partial(dialog.call, Lender.understands)
        return channel

    async def warm_up(self, speech: SpeechSettings) -> None:
        await self.speech.warm_up(speech)

    async def render_ahead(self, speeches: list[Speech], speech: SpeechSettings) -> None:
        await self.speech.render_ahead(speeches, speech)


class Leg:
    """The RTP stream of a caller, or of the `callee` to whom a call is being transferred."""

    def __init__(self, worker: MediaWorker, signalling: Remote, call: str, callee: bool) -> None:
        self._worker, self._signalling, self._call, self._callee = worker, signalling, call, callee

    def bind(self, host: str, port: int | None = None) -> int:
        worker = self._worker
        if self._callee and not ((caller := worker.channels.get(self._call)) and caller.bridge):
            raise Event("error.noresource", "the transfer is over")
        try:
            if port:
                self._stream = UdpStream(worker.clock.phase(), host, port, worker.timeout)
            else:
                self._stream = worker.ports.open(worker.clock, host, worker.timeout)
        except OSError as error:
            raise Event("error.noresource", f"no RTP port on {host}: {error}") from None
        self._stream.on_lost = lambda: self._signalling.send(Signalling.lost)
        self._signalling.on_close = self.close
        if self._callee:
            self._bridge = worker.channels[self._call].bridge
            assert self._bridge
            self._bridge.attach(self._stream)
        else:
            speech = worker.speech.line(worker.default_speech)
            worker.channels[self._call] = AudioChannel(self._stream, self, speech, worker.sound_files)
        return self._stream.port

    def configure(self, parameters: RtpParameters | None) -> None:
        self._stream.configure(parameters)

    def press(self, key: str) -> None:
        self._stream.press(key)

    def answered(self) -> None:
        assert self._bridge
        self._bridge.answer()

    async def play(self, prompt: Prompt, speech: SpeechSettings) -> None:
        channel = self._worker.attach(self._signalling, self._call, speech)
        await channel.play((prompt,))
        await channel.played_out()

    def hang_up(self, values: dict[str, Any]) -> None:
        self._signalling.send(Signalling.hang_up, values)

    async def transfer(self, request: Transfer) -> TransferOutcome:
        return await self._signalling.call(Signalling.transfer, request)

    def close(self, message: str = "") -> None:
        self._signalling.on_close = None
        self._stream.close()
        if not self._callee:
            self._worker.channels.pop(self._call).caller_left(message)


async def _call(worker: Client, method: str, *args: Any) -> Any:
    return await worker.service.call_named(method, *args)
