"""One live call, as the main process sees it: a line, a stream in one worker, and a dialog in another."""

from __future__ import annotations

import asyncio
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import HANGUP, Connection, Transfer, TransferOutcome
from vxml_engine.interpreter.messages import apology
from vxml_engine.interpreter.prompts import Prompt, Speech
from vxml_engine.interpreter.settings import App
from vxml_engine.interpreter.trace import Ended, Entered, TraceEvent, Tracer, mask
from vxml_engine.media.channel import Line as Line
from vxml_engine.records import call as record
from vxml_engine.server.dialog_worker import Dialog, DialogWorker
from vxml_engine.server.streams import Full, MediaStream
from vxml_engine.workers.remote import Remote

if TYPE_CHECKING:
    from vxml_engine.server.calls import Calls

FINAL_PROCESSING_SECONDS = 60.0
"""How long an app may go on after its caller has gone."""
APOLOGY_SECONDS = 15.0
SETTLE_SECONDS = 0.1


class Call:
    """It is over, and recorded, once the caller has been released and the dialog has ended."""

    def __init__(self, calls: Calls, host: str, line: Line, call_id: str | None = None) -> None:
        self.id = call_id or uuid.uuid4().hex
        self.started = time.time()
        self.app: App | None = None
        self.connection = Connection()
        self.facts: record.Call | None = None
        """What its record begins with."""
        self.stream = MediaStream(calls.media.pick(), self.id, host, self)
        self.stream.on_lost = self._stream_lost
        self.reason: str | None = None
        """Why the platform or the network ended it, where the app's own account would mislead."""
        self.ended: Ended | None = None
        """How the app ended, masked."""
        self.testers: list[Tracer] = []
        """They get the trace clear, so only the caller may be one. Others use `Calls.observers`."""
        self.on_finish: Callable[[str], None] | None = None
        """Called last, with the reason that was recorded."""
        self._calls = calls
        self._line: Line | None = line
        self._loop = asyncio.get_running_loop()
        self._dialog: Remote | None = None
        self._loading: asyncio.Future[None] | None = None
        self._language = "en-US"
        self._referring = False
        self._apologizing: asyncio.Task[None] | None = None
        self._deadline: asyncio.TimerHandle | None = None

    async def open(self) -> None:
        await self._open_stream()
        if limit := self._calls.config.max_call_seconds:
            self._deadline = self._loop.call_later(limit, self.end, "max_duration")

    async def load(self, app: App, connection: Connection) -> None:
        """Fetch the start document, or raise the `Event` that says why not; another app may then be tried."""
        if not self._line:
            raise Event(HANGUP)
        first, self.app, self.connection, self.ended = not self.app, app, connection, None
        if first:
            self._calls.begin(self, app)
        self._dialog = self._open_dialog(self._calls.dialogs.pick().service, app)
        self._dialog.on_close = self._dialog_closed
        self._loading = self._loop.create_future()
        await self._loading

    def start(self) -> None:
        """The caller can hear now."""
        if self._dialog:
            self._dialog.send(Dialog.connect)

    def media_changed(self, media: list[dict[str, Any]]) -> None:
        """For `session.connection.protocol.sip.media`."""
        if self._dialog:
            self._dialog.send(Dialog.media_changed, media)

    async def say(self, text: str) -> None:
        with suppress(Event):
            await self.stream.play(Prompt((Speech(text),)), self._calls.speech(self.app))

    async def open_leg(self, host: str) -> MediaStream:
        """A stream for the callee of the transfer that is under way."""
        return await MediaStream(self.stream.worker, self.id, host).open()

    def fail(self, cause: str = "") -> None:
        """Apologise, and hang up."""
        if self._line and not self._apologizing:
            self.reason = cause or self.reason
            self._apologizing = self._loop.create_task(self._apologize())

    def end(self, reason: str) -> None:
        """Hang up for a reason of the platform's. The app is told that the caller has gone."""
        if self._line:
            self.reason = self.reason or reason
            self.hang_up({})

    def caller_left(self, cause: str = "", message: str = "") -> None:
        """The `cause` is for the record, and the `message` for the app."""
        if self._line:
            self.reason = self.reason or (cause if cause not in ("", "hangup") else None)
            self._release(message)

    def abandon(self) -> None:
        """Stop the app, wherever it is."""
        if self._dialog:
            self._dialog.close()

    # What the workers call.

    def hang_up(self, values: dict[str, Any]) -> None:
        if line := self._line:
            self._release()
            line.hang_up(values)

    async def transfer(self, request: Transfer) -> TransferOutcome:
        if not self._line:
            raise Event(HANGUP)
        self._referring = request.type != "bridge"
        try:
            return await self._line.transfer(request)
        finally:
            self._referring = False

    def traced(self, events: list[TraceEvent], language: str) -> None:
        self._language = language
        for event in events:
            if isinstance(masked := mask(event), Ended):
                self.ended = masked
            elif self._loading and isinstance(event, Entered):
                loading, self._loading = self._loading, None
                if not loading.done():
                    loading.set_result(None)
            self._calls.trace(self, masked)
            for tester in self.testers:
                tester(event)

    async def _open_stream(self) -> None:
        await self.stream.open()

    def _close_stream(self, message: str) -> None:
        # A transferred caller's BYE may overtake the news of the transfer.
        if self._referring:
            self._loop.call_later(SETTLE_SECONDS, self.stream.close, message)
        else:
            self.stream.close(message)

    def _open_dialog(self, worker: Remote, app: App) -> Remote:
        media, speech = self._calls.media.workers.index(self.stream.worker), self._calls.speech(app)
        return worker.open(DialogWorker.run, self, self.id, media, app, self.connection, speech)

    def _release(self, message: str = "") -> None:
        self._line = None
        if self._apologizing:
            self._apologizing.cancel()
            self._apologizing = None
        self._close_stream(message)
        if self._deadline:
            self._deadline.cancel()
        if self._dialog:
            self.start()
            self._deadline = self._loop.call_later(FINAL_PROCESSING_SECONDS, self.abandon)
        else:
            self._calls.finish(self)

    def _dialog_closed(self) -> None:
        self._dialog, loading, self._loading = None, self._loading, None
        if loading and not loading.done():
            ended = self.ended or Ended(
                "error", error="error.noresource", message="the dialog worker stopped"
            )
            self.ended = ended
            loading.set_exception(Event(ended.error or "error.badfetch", ended.message or "it has no dialog"))
        elif not self.ended:
            self.fail("worker_lost")
        if not self._line:
            if self._deadline:
                self._deadline.cancel()
            self._calls.finish(self)

    def _stream_lost(self) -> None:
        if self.stream.closed:
            self.fail("worker_lost")
        else:
            self.end("rtp_timeout")

    async def _apologize(self) -> None:
        try:
            with suppress(Event, Full, TimeoutError):
                async with asyncio.timeout(APOLOGY_SECONDS):
                    if self.stream.closed:
                        await asyncio.sleep(SETTLE_SECONDS)  # For the dead worker's port to come free.
                        self.stream.worker = self._calls.media.pick()
                        await self.stream.open()
                    await self.stream.play(apology(self._language), self._calls.speech(self.app))
        finally:
            self.hang_up({})
