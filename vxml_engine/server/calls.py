"""The live calls of this server: admitting them, following their traces, and recording each once."""

from __future__ import annotations

import asyncio
import logging
import time
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from vxml_engine.interpreter.settings import App
from vxml_engine.interpreter.trace import TraceEvent
from vxml_engine.records import call as record
from vxml_engine.server.apps import version_of
from vxml_engine.server.call import Call, Line
from vxml_engine.server.logs import log, log_trace
from vxml_engine.server.settings import Config
from vxml_engine.server.streams import Full
from vxml_engine.speech.settings import SpeechSettings
from vxml_engine.workers.pool import Pool, crowded

if TYPE_CHECKING:
    from vxml_engine.records.recorder import Recorder


class Observer:
    """Follows every call, for metrics or a console. It must not block, and sees only masked events."""

    def began(self, call: Call) -> None: ...

    def traced(self, call: Call, event: TraceEvent) -> None: ...

    def finished(self, call: Call, reason: str) -> None: ...


class Calls:
    def __init__(self, config: Config, media: Pool, dialogs: Pool, recorder: Recorder) -> None:
        self.config, self.media, self.dialogs = config, media, dialogs
        self.live: dict[str, Call] = {}
        self.observers: list[Observer] = []
        self.draining = False
        self.refused = 0
        self.idle = asyncio.Event()
        self.idle.set()
        self._recorder = recorder
        self._speech = lru_cache(config.speech_for)

    def speech(self, app: App | None) -> SpeechSettings:
        return self._speech(app.name if app else None)

    async def open(self, host: str, line: Line, call_id: str | None = None) -> Call:
        """Begin a call with RTP on `host`, or raise `Full`. `caller_left` or `line.hang_up` ends it."""
        await self.admit(call := Call(self, host, line, call_id))
        return call

    async def admit(self, call: Call) -> None:
        if self.draining:
            raise Full("the server is stopping")
        try:
            if len(self.live) >= self.config.capacity:
                raise Full(f"{len(self.live)} calls are under way, which is `max_calls`")
            if self.media.saturated or self.dialogs.saturated or crowded(self.media, self.dialogs):
                raise Full("the workers are fully loaded")
            self.live[call.id] = call
            self.idle.clear()
            await call.open()
        except BaseException as error:
            self.refused += isinstance(error, Full)
            self.finish(call)
            raise

    def begin(self, call: Call, app: App) -> None:
        line = call.connection
        inbound = line.originator == "remote"
        caller, callee = (line.remote_uri, line.local_uri) if inbound else (line.local_uri, line.remote_uri)
        direction: Literal["inbound", "outbound"] = "inbound" if inbound else "outbound"
        call.facts = record.Call(
            call.id,
            app.name,
            version_of(app),
            direction,
            line.protocol,
            caller,
            callee,
            call.started,
        )
        self._recorder.begin(call.facts)
        log.debug("call began", extra={"call": call.id, "fields": {"app": app.name}})
        for observer in self.observers:
            observer.began(call)

    def trace(self, call: Call, masked: TraceEvent) -> None:
        self._recorder.add(call.id, masked)
        log_trace(call.id, masked)
        for observer in self.observers:
            observer.traced(call, masked)

    def finish(self, call: Call) -> None:
        if not self.live.pop(call.id, None):
            return
        if not self.live:
            self.idle.set()
        reason = call.reason or (call.ended.reason if call.ended else "hangup")
        if call.app:
            self._recorder.end(call.id, reason, call.ended.error if call.ended else None)
            if log.isEnabledFor(logging.INFO):
                fields = {
                    "app": call.app.name,
                    "reason": reason,
                    "seconds": round(time.time() - call.started, 1),
                }
                log.info("call ended", extra={"call": call.id, "fields": fields})
            for observer in self.observers:
                observer.finished(call, reason)
        if call.on_finish:
            call.on_finish(reason)
