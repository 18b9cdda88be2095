"""The recorder: one record for every call, at no risk to the call.

The event loop only adds to memory. One thread moves finished records to the spool, and another moves
them on to the database, so that a database that hangs keeps no record off the disk.
"""

from __future__ import annotations

import json
import logging
import socket
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

from vxml_engine.interpreter.trace import TraceEvent
from vxml_engine.records.call import Call, clean
from vxml_engine.records.database import Database
from vxml_engine.records.settings import RecordsSettings
from vxml_engine.records.spool import Record, Spool
from vxml_engine.records.timeline import Timeline
from vxml_engine.records.writer import Writer

log = logging.getLogger(__name__)

SPOOL_PAUSE = 0.02
WRITE_PAUSE = 0.2
RETRY_PAUSE = 1.0
BACKLOG_PAUSE = 0.02  # SQLite's other writers need a turn.
FILE_RECORDS = 100
MAX_IN_MEMORY = 5000
"""Finished records that may wait for a spool that is stalled or full. Later ones are dropped."""


class Status(NamedTuple):
    live: int
    waiting: int
    """Bytes of records in the spool."""
    dropped: int
    """Records lost since the start, for want of room."""
    reachable: bool


class Recorder:
    """Feed it from one thread. A call that is not under way is ignored, so ending one twice is harmless."""

    def __init__(
        self, database: Database, data: Path, settings: RecordsSettings, node: str | None = None
    ) -> None:
        self._node = node or socket.gethostname()
        self._max_events = settings.max_events
        self._rows: dict[str, dict[str, Any]] = {}
        self._timelines: dict[str, Timeline] = {}
        self._finished: deque[Record] = deque()
        self._dropped = 0
        self._closed = False
        self._spool = Spool(data / "spool", settings.spool_megabytes * 1e6)
        self._writer = Writer(database, self._spool, settings, self._rows.copy)
        self._arrived, self._closing, self._spooled = (threading.Event() for _ in range(3))
        self._writing = threading.Thread(target=self._keep_writing, name="records-database", daemon=True)
        self._writing.start()
        threading.Thread(target=self._keep_spooling, name="records-spool", daemon=True).start()

    def begin(self, call: Call) -> None:
        if call.id not in self._rows:
            self._rows[call.id] = call.row(self._node)
            self._timelines[call.id] = Timeline(self._max_events)

    def add(self, call_id: str, event: TraceEvent, at: float | None = None) -> None:
        """Take an event, clear or masked, that happened at the Unix time `at`, or now."""
        if timeline := self._timelines.get(call_id):
            timeline.add(event, (at or time.time()) - self._rows[call_id]["started"])

    def end(
        self, call_id: str, reason: str | None = None, error: str | None = None, at: float | None = None
    ) -> None:
        """Why it ended is what its `Ended` event said, unless the platform has a `reason` of its own."""
        if (row := self._rows.pop(call_id, None)) is None:
            return
        timeline = self._timelines.pop(call_id)
        if timeline.ended:
            reason, error = reason or timeline.ended.reason, error or timeline.ended.error
        ending = {
            "duration": round(max(0, (at or time.time()) - row["started"]), 3),
            "turns": timeline.turns,
            "reason": clean(reason or "unknown"),
            "error": clean(error) if error else None,
        }
        if len(self._finished) < MAX_IN_MEMORY:
            self._finished.append(Record(row | ending, timeline.json()))
            self._arrived.set()
        else:
            self._dropped += 1
            self._writer.has_stale_calls = True

    def events(self, call_id: str) -> list[dict[str, Any]] | None:
        """The masked timeline so far of a live call on this node."""
        return json.loads(timeline.json()) if (timeline := self._timelines.get(call_id)) else None

    def status(self) -> Status:
        return Status(len(self._rows), self._spool.size, self._dropped, self._writer.reachable)

    def close(self, timeout: float = 5.0) -> None:
        """End the calls that are left, and block until all is stored. What is not stays in the spool."""
        for call_id in list(self._rows):
            self.end(call_id, "shutdown")
        self._closing.set()
        self._arrived.set()
        self._writing.join(timeout)
        self._closed = True

    def _keep_spooling(self) -> None:
        while self._finished or not self._closing.is_set():
            self._arrived.clear()
            if not self._finished:
                self._arrived.wait(RETRY_PAUSE)
                continue
            batch = [self._finished.popleft() for _ in range(min(len(self._finished), FILE_RECORDS))]
            try:
                self._spool.write(batch)
                self._closing.wait(0 if len(batch) == FILE_RECORDS else SPOOL_PAUSE)
            except OSError as error:
                self._finished.extendleft(reversed(batch))
                log.error("%d call records are only in memory: %s", len(self._finished), error)
                time.sleep(RETRY_PAUSE)
                if self._closed:
                    break
        self._spooled.set()

    def _keep_writing(self) -> None:
        pause = 0.0
        while not self._spooled.wait(pause):
            more = self._writer.round()
            pause = BACKLOG_PAUSE if more else WRITE_PAUSE if self._writer.reachable else RETRY_PAUSE
        self._writer.finish()
