"""A dialog worker: it runs the apps, and reaches each caller through a Channel in a media worker."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, TypeVar, cast

from vxml_engine.events import Event
from vxml_engine.fetch.http import close_connections
from vxml_engine.grammar.intents import never_wait_for_training
from vxml_engine.interpreter.channel import (
    HANGUP,
    Channel,
    Connection,
    Input,
    Listening,
    Record,
    Recorded,
    Transfer,
    Transferred,
)
from vxml_engine.interpreter.prompts import Audio, Prompt, Speech
from vxml_engine.interpreter.session import Session
from vxml_engine.interpreter.settings import App
from vxml_engine.interpreter.static_prompts import static_prompts
from vxml_engine.interpreter.trace import Entered, TraceEvent
from vxml_engine.media.channel import AudioChannel
from vxml_engine.media.loans import Lender
from vxml_engine.server.media_worker import MediaWorker
from vxml_engine.simulator.actions import Action, Waiting
from vxml_engine.simulator.channel import TextChannel
from vxml_engine.speech.settings import SpeechSettings
from vxml_engine.workers.address import Address, Client
from vxml_engine.workers.process import alive
from vxml_engine.workers.remote import Gone, Remote

T = TypeVar("T")
log = logging.getLogger(__name__)


class Owner(Protocol):
    """What the main process offers to a dialog."""

    def traced(self, events: list[TraceEvent], language: str) -> None: ...
    async def next_action(self, waiting: Waiting) -> Action: ...


class DialogWorker:
    def __init__(self, media: tuple[Address, ...]) -> None:
        self._media = [Client(address) for address in media]
        never_wait_for_training()

    def run(
        self, owner: Remote, call: str, media: int, app: App, connection: Connection, speech: SpeechSettings
    ) -> Dialog:
        channel = self._media[media].service.open(MediaWorker.attach, Lender(), call, speech)
        return AudioDialog(owner, channel, call, app, connection)

    def chat(self, owner: Remote, call: str, app: App, connection: Connection) -> Dialog:
        return TextDialog(owner, call, app, connection)

    async def static_prompts(self, app: App) -> list[Speech]:
        return await static_prompts(app)

    async def close(self) -> None:
        await close_connections()


class Dialog:
    """One session, whose trace goes to the main process a batch at a time."""

    def __init__(self, owner: Remote, channel: Channel, call: str, app: App, connection: Connection) -> None:
        self._owner = owner
        self._connected = asyncio.Event()
        self._entered = False
        self._language = "en-US"
        self._events: list[TraceEvent] = []
        self._session: Session | None = None
        self._running = asyncio.create_task(self._run(channel, call, app, connection))
        self._running.add_done_callback(self._close)
        owner.on_close = self._running.cancel

    def connect(self) -> None:
        self._connected.set()

    def media_changed(self, media: list[dict[str, Any]]) -> None:
        if self._session:
            self._session.media_changed(media)

    async def _run(self, channel: Channel, call: str, app: App, connection: Connection) -> None:
        try:
            self._session = Session(app, channel, self._trace, connection)
            await self._session.run()
        except Exception:
            log.exception("an internal fault ended a call", extra={"call": call})

    def _trace(self, event: TraceEvent) -> None:
        alive()  # Many slow scripts in a row are not one that is stuck.
        self._entered = self._entered or isinstance(event, Entered)
        if not self._events:
            asyncio.get_running_loop().call_soon(self._flush)
        self._events.append(event)

    def _flush(self) -> None:
        events, self._events = self._events, []
        if events:
            self._owner.send(Owner.traced, events, self._language)

    def _close(self, _: object) -> None:
        self._session = None
        self._flush()
        self._owner.close()


class TextDialog(Dialog):
    def __init__(self, owner: Remote, call: str, app: App, connection: Connection) -> None:
        super().__init__(owner, TextChannel(self._next_action), call, app, connection)

    async def _next_action(self, waiting: Waiting, listening: Listening) -> Action:
        self._flush()  # The prompts come before the question.
        return await self._owner.call(Owner.next_action, waiting)


class AudioDialog(Dialog):
    """It is its own Channel. It loads its app at once, but waits for `connect` to be heard.

    An app that cannot start makes no sound and does not hang up, so that another may take the call.
    """

    def __init__(self, owner: Remote, channel: Remote, call: str, app: App, connection: Connection) -> None:
        super().__init__(owner, self, call, app, connection)
        self._channel = channel
        self._lender = cast(Lender, channel.local)

    async def can_play(self, audio: Audio) -> bool:
        return self._lender.can_play(audio)

    async def play(self, prompts: tuple[Prompt, ...]) -> None:
        if self._entered:
            await self._ask(AudioChannel.play, self._lender.prompts(prompts))

    async def collect(self, prompts: tuple[Prompt, ...], listening: Listening) -> Input:
        self._language, self._lender.listening = listening.language, listening
        return await self._ask(AudioChannel.collect, self._lender.prompts(prompts), listening)

    async def record(self, prompts: tuple[Prompt, ...], request: Record) -> Recorded:
        return await self._ask(AudioChannel.record, self._lender.prompts(prompts), request)

    async def transfer(self, prompts: tuple[Prompt, ...], request: Transfer) -> Transferred:
        prompts, self._lender.listening = self._lender.prompts(prompts), request.listening
        if request.transferaudio:
            request = replace(request, transferaudio=self._lender.audio(request.transferaudio))
        return await self._ask(AudioChannel.transfer, prompts, request)

    async def hang_up(self, values: dict[str, Any]) -> None:
        if self._entered:
            with suppress(Event):
                await self._ask(AudioChannel.hang_up, values)

    async def _ask(self, method: Callable[..., Awaitable[T]], *args: Any) -> T:
        await self._connected.wait()
        try:
            return await self._channel.call(method, *args)
        except Gone:
            if self._channel.closed:  # Not a speech worker's death, which the app may catch.
                raise Event(HANGUP) from None
            raise

    def _close(self, task: object) -> None:
        self._channel.close()
        super()._close(task)
