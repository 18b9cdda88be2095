"""A call in this process, in text and in virtual time."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Any

from vxml_engine.authoring.scripts.phone import Turn
from vxml_engine.authoring.scripts.steps import Setup, Stub
from vxml_engine.authoring.target import Target
from vxml_engine.events import Event
from vxml_engine.fetch.resource import Request, Resource
from vxml_engine.interpreter.channel import Listening
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.session import Session
from vxml_engine.interpreter.trace import TraceEvent
from vxml_engine.simulator.actions import Action, Waiting
from vxml_engine.simulator.channel import TextChannel

_VARIABLES = """Object.fromEntries(
  Object.entries(document === application ? {document, dialog} : {application, document, dialog}).flatMap(
    ([scope, holder]) => Object.entries(holder)
      .filter(([name, value]) => !/^ |\\$$/.test(name) && typeof value != "function")
      .map(([name, value]) => {
        try { return [`${scope}.${name}`, JSON.stringify(value) ?? "undefined"] }
        catch { return [`${scope}.${name}`, "(circular)"] }
      })))"""


class TextPhone:
    def __init__(self, target: Target, setup: Setup = Setup()) -> None:  # noqa: B008 (it is immutable)
        app = replace(
            target.app,
            allow_hosts=(*target.app.allow_hosts, *setup.allow_hosts),
            allow_transfers=target.app.allow_transfers
            if setup.allow_transfers is None
            else setup.allow_transfers,
            properties={**target.app.properties, **dict(setup.properties)},
        )
        self.listening = Listening()
        """What the dialog now listens for."""
        self.frame: Frame | None = None
        self.fetcher = target.fetcher(self._intercept, app)
        self._stubs = list(setup.stubs)
        self._used: set[Stub] = set()
        self._events: list[TraceEvent] = []
        self._task: asyncio.Task[Any] | None = None
        self._session = Session(
            app,
            self._channel(),
            self._trace,
            setup.circumstances.connection,
            fetcher=self.fetcher,
            now=setup.circumstances.now,
        )

    async def dial(self) -> Turn:
        self._task = asyncio.create_task(self._session.run())
        self._task.add_done_callback(lambda _: self._pause(None))
        return await self._turn()

    async def act(self, action: Action) -> Turn:
        self._answer.set_result(action)
        return await self._turn()

    def stub(self, stub: Stub) -> None:
        self._stubs.append(stub)

    def was_used(self, stub: Stub) -> bool:
        return stub in self._used

    def value(self, expression: str) -> Any:
        if self.frame is None:
            raise Event("error.semantic", "the call has reached no dialog")
        return self.frame.scope.plain(expression)

    def variables(self) -> dict[str, str]:
        """Each variable in scope, by its full name, as JSON."""
        found: dict[str, str] = self.value(_VARIABLES)
        return found

    def position(self) -> tuple[str, str]:
        assert self.frame and self.frame.form and self.frame.item
        return self.frame.form.dialog.id or "", self.frame.item.name or ""

    async def close(self) -> None:
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])

    def _channel(self) -> TextChannel:
        return TextChannel(self._wait)

    async def _turn(self) -> Turn:
        self._paused: asyncio.Future[Waiting | None] = asyncio.get_running_loop().create_future()
        waiting = await self._paused
        if waiting is None and self._task:
            self._task.result()
        events, self._events = self._events, []
        return Turn(events, waiting)

    async def _wait(self, waiting: Waiting, listening: Listening) -> Action:
        self.listening, self.frame = listening, self._session.frame
        self._answer: asyncio.Future[Action] = asyncio.get_running_loop().create_future()
        self._pause(waiting)
        return await self._answer

    def _pause(self, waiting: Waiting | None) -> None:
        if not self._paused.done():
            self._paused.set_result(waiting)

    def _trace(self, event: TraceEvent) -> None:
        self.frame = self._session.frame or self.frame
        self._events.append(event)

    def _intercept(self, request: Request) -> Resource | None:
        for stub in reversed(self._stubs):
            if stub.address.fits(request.method, request.url):
                self._used.add(stub)
                return stub.answer(request)
        return None
