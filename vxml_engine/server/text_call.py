"""A call in text. It is admitted, traced and recorded like any other, but has no audio."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from vxml_engine.interpreter.channel import Transfer
from vxml_engine.interpreter.settings import App
from vxml_engine.server.call import Call
from vxml_engine.server.dialog_worker import DialogWorker
from vxml_engine.simulator.actions import Action, HangUp, Waiting
from vxml_engine.workers.remote import Remote

if TYPE_CHECKING:
    from vxml_engine.server.calls import Calls

IDLE_SECONDS = 600.0
MAX_TYPED_AHEAD = 100


class NoLine:
    """There is no signalling: the text Channel plays out transfers by itself."""

    def hang_up(self, values: dict[str, Any]) -> None:
        pass

    async def transfer(self, request: Transfer) -> NoReturn:
        raise NotImplementedError


class TextCall(Call):
    def __init__(self, calls: Calls, on_listen: Callable[[Waiting], None]) -> None:
        super().__init__(calls, "", NoLine())
        self._on_listen = on_listen
        self._actions = asyncio.Queue[Action]()

    def act(self, action: Action) -> None:
        """It is taken when the dialog next waits."""
        if self._actions.qsize() >= MAX_TYPED_AHEAD:
            raise ValueError(f"{MAX_TYPED_AHEAD} lines are waiting already; send more after a `listen` event")
        self._actions.put_nowait(action)

    async def next_action(self, waiting: Waiting) -> Action:
        """The dialog worker calls this."""
        if self._line:
            self._on_listen(waiting)
            try:
                async with asyncio.timeout(IDLE_SECONDS):
                    return await self._actions.get()
            except TimeoutError:
                self.end("idle")
        return HangUp()

    def fail(self, cause: str = "") -> None:
        self.end(cause)

    async def _open_stream(self) -> None:
        pass

    def _close_stream(self, message: str) -> None:
        self._actions.put_nowait(HangUp())

    def _open_dialog(self, worker: Remote, app: App) -> Remote:
        return worker.open(DialogWorker.chat, self, self.id, app, self.connection)

    def _dialog_closed(self) -> None:
        super()._dialog_closed()
        self.caller_left()
