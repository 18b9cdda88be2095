"""A real call to a running server: sound and keys over SIP and RTP, and the call's own trace over HTTP."""

from __future__ import annotations

import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, fields, replace
from typing import Any, NoReturn

import aiohttp

from vxml_engine.authoring.scripts.phone import LineFault, Turn, Unchecked
from vxml_engine.authoring.scripts.steps import Setup, Stub
from vxml_engine.authoring.target import Target
from vxml_engine.document.tree import CATCHES
from vxml_engine.events import Event, Location
from vxml_engine.interpreter import trace
from vxml_engine.interpreter.channel import Connection
from vxml_engine.simulator.actions import (
    Action,
    FarEnd,
    HangUp,
    LeaveMessage,
    Noise,
    Press,
    Say,
    Silence,
    Waiting,
)
from vxml_engine.simulator.circumstances import Circumstances
from vxml_engine.sip.caller import Caller, synthesize
from vxml_engine.sip.uri import Uri
from vxml_engine.speech.pcm import RATE

PATIENCE = 60.0
"""Seconds that the app may take to react."""
_SETTLE = 0.4
"""After a prompt, so long without another event means that the dialog waits."""
_SETTLE_IN_SILENCE = 2.5

_EVENTS: dict[str, Any] = {
    "audio_failed": trace.AudioFailed,
    "end": trace.Ended,
    "entered": trace.Entered,
    "fetched": trace.Fetched,
    "heard": trace.Heard,
    "log": trace.Logged,
    "prompt": trace.Prompted,
    "repaired": trace.Repaired,
    "thrown": trace.Thrown,
    "transfer": trace.TransferStarted,
    "transfer_ended": trace.TransferEnded,
}
_WAITS: dict[str, Waiting] = {
    "field": "input",
    "initial": "input",
    "menu": "input",
    "record": "record",
    "transfer": "transfer",
}


@dataclass(frozen=True)
class Server:
    uri: str
    """Without a user part, each script calls its own app by name."""
    http: str
    token: str | None = None
    user: str = "caller"
    password: str | None = None


class SipPhone:
    def __init__(self, target: Target, setup: Setup, server: Server) -> None:
        uri = Uri.parse(server.uri)
        self._uri = str(uri if uri.user else replace(uri, user=target.app.name))
        self._server, self._setup = server, setup
        self._cleanup = AsyncExitStack()
        self._item = ""
        """The tag of the one that last asked for input."""
        self._is_prompting = self._may_wait = self._after_handler = False
        self._prompt_began = 0.0

    async def dial(self) -> Turn:
        setup, connection = self._setup, self._setup.circumstances.connection
        same_caller = replace(connection, protocol="sim", version="1.0", details={}) == Connection()
        if not same_caller or setup != Setup(
            setup.app, Circumstances(connection), allow_hosts=setup.allow_hosts
        ):
            raise Unchecked("the call needs a stub or a setting that a live server does not take")
        await synthesize("hello")  # The voice loads now, and not in the call.
        server = self._server
        headers = [await self._open_trace(), *connection.details.get("headers", {}).items()]
        try:
            caller = Caller(
                self._uri, user=server.user, password=server.password, headers=headers, timeout=10
            )
            self._caller = await self._cleanup.enter_async_context(caller)
        except OSError as error:
            raise LineFault(f"{self._uri}: {error}") from None
        return await self._turn()

    async def act(self, action: Action) -> Turn:
        caller = self._caller
        if isinstance(action, FarEnd):
            raise Unchecked("the far end of a transfer is the server's to dial")
        if isinstance(action, Noise) or (isinstance(action, Say) and not action.is_plain):
            raise Unchecked("a real voice cannot be given a confidence or a noise level")
        sound = await self._sound_of(action)
        if isinstance(action, Say | Press) and action.barge_in is not None:
            if self._after_handler and not self._is_prompting:
                raise Unchecked("this prompt had to be heard out, to learn whether the call goes on")
            await asyncio.sleep(self._prompt_began + action.barge_in - asyncio.get_running_loop().time())
        elif not isinstance(action, HangUp):
            await self._hear_prompts()
        if sound:
            await caller.play(sound)
        match action.then if isinstance(action, LeaveMessage) else action:
            case Press(keys):
                await caller.press(keys)
            case HangUp():
                caller.session.hang_up()
                self._item = ""
        may_be_ignored = self._item == "transfer" or getattr(action, "barge_in", None) is not None
        return await self._turn(may_be_ignored and not isinstance(action, Silence | HangUp))

    def stub(self, stub: Stub) -> NoReturn:
        raise Unchecked("a live server takes no stubs")

    def was_used(self, stub: Stub) -> bool:
        return False

    def value(self, expression: str) -> NoReturn:
        raise Unchecked("a live server does not show variables")

    def position(self) -> NoReturn:
        raise Unchecked("a live server does not show where its dialog waits")

    async def close(self) -> None:
        await self._cleanup.aclose()

    async def _open_trace(self) -> tuple[str, str]:
        """The header that ties the call to this trace."""
        server = self._server
        headers = {"Authorization": f"Bearer {server.token}"} if server.token else {}
        client = await self._cleanup.enter_async_context(aiohttp.ClientSession(headers=headers))
        try:
            async with asyncio.timeout(10):
                socket = client.ws_connect(f"{server.http.rstrip('/')}/api/trace")
                self._socket = await self._cleanup.enter_async_context(socket)
                ticket = await self._socket.receive_json()
        except (aiohttp.ClientError, OSError, TypeError, ValueError) as error:
            cause = (
                f"cannot read traces from {server.http} ({error or 'no reply'}): check --http and VXML_TOKEN"
            )
            raise Event("error.badfetch", cause) from None
        return ticket["header"], ticket["value"]

    async def _sound_of(self, action: Action) -> bytes:
        if isinstance(action, LeaveMessage):
            talk = await synthesize("This is a message for a test")
            size = 2 * round(action.seconds * RATE)
            return (talk * (size // len(talk) + 1))[:size]
        return await synthesize(action.hypotheses[0].utterance) if isinstance(action, Say) else b""

    async def _hear_prompts(self) -> None:
        if self._is_prompting and not await self._caller.listen(10) and not self._caller.ended:
            raise LineFault("the server traced a prompt, but no sound came")
        self._is_prompting = False

    async def _turn(self, may_be_ignored: bool = False) -> Turn:
        """The trace does not say when the dialog waits, so that is told from its last events and a pause."""
        events: list[trace.TraceEvent] = []
        self._is_prompting = self._is_prompting and may_be_ignored
        self._may_wait, self._after_handler, pause = may_be_ignored, False, _SETTLE_IN_SILENCE
        while True:
            if event := await self._next_event(pause if self._may_wait else PATIENCE):
                events.append(event)
                if isinstance(event, trace.Ended):
                    return Turn(events, None)
                self._follow(event)
                pause = _SETTLE if isinstance(event, trace.Prompted) else _SETTLE_IN_SILENCE
            elif not self._may_wait:
                raise LineFault(f"the app did nothing for {PATIENCE:g} s")
            elif self._after_handler and self._is_prompting:
                await self._hear_prompts()  # Only then does it show whether this was a goodbye.
            else:
                return Turn(events, _WAITS.get(self._item, "input"))

    def _follow(self, event: trace.TraceEvent) -> None:
        match event:
            case trace.Entered(tag) if tag not in CATCHES:
                self._item = tag if tag in _WAITS else self._item
                self._may_wait, self._after_handler = tag in _WAITS, False
            case trace.Thrown():  # Any other item is traced anew when it asks again.
                self._may_wait = self._after_handler = self._item == "menu" and not self._caller.ended
            case trace.Prompted():
                self._is_prompting, self._prompt_began = True, asyncio.get_running_loop().time()
            case trace.TransferStarted(type="blind"):
                self._may_wait = False

    async def _next_event(self, patience: float) -> trace.TraceEvent | None:
        with suppress(TimeoutError):
            while (message := await self._socket.receive(patience)).type is aiohttp.WSMsgType.TEXT:
                told = message.json()
                if kind := _EVENTS.get(told["event"]):
                    told["where"] = told.get("where") and Location(told["where"])
                    return kind(**{each.name: told[each.name] for each in fields(kind) if each.name in told})  # type: ignore[no-any-return]
            raise LineFault("the server closed the trace")
        return None
