"""The log: one JSON object a line, on standard error. What calls do reaches it only once masked."""

from __future__ import annotations

import json
import logging
import queue
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from datetime import UTC, datetime
from logging.handlers import QueueHandler, QueueListener
from typing import Any

from vxml_engine.events import Location
from vxml_engine.interpreter.trace import AudioFailed, Ended, Logged, Thrown, TraceEvent, mask
from vxml_engine.workers.process import describe

MAX_WAITING_LINES = 10_000
log = logging.getLogger("vxml.call")


class JsonFormatter(logging.Formatter):
    """Give more with `extra={"call": id, "fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "call": getattr(record, "call", None),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
            "traceback": describe(error) if error else record.exc_text,
        }
        return json.dumps({key: value for key, value in line.items() if value not in (None, "")}, default=str)


class _Lossy(QueueHandler):
    """A reader that stalls costs lines, not calls."""

    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


@contextmanager
def json_logs(level: str) -> Iterator[None]:
    lines: queue.Queue[Any] = queue.Queue(MAX_WAITING_LINES)
    handler, writer = _Lossy(lines), QueueListener(lines, logging.StreamHandler())
    handler.setFormatter(JsonFormatter())
    # Libraries' chatter is left out: their debugging lines quote what they carry.
    logging.basicConfig(
        level=max(logging.WARNING, logging.getLevelNamesMapping()[level.upper()]), handlers=[handler]
    )
    for name in ("vxml", "vxml_engine"):
        logging.getLogger(name).setLevel(level.upper())
    writer.start()
    try:
        yield
    finally:
        with suppress(queue.Full):
            writer.stop()


def log_trace(call: str, event: TraceEvent) -> None:
    match event:
        case Logged():
            level = logging.INFO
        case AudioFailed():
            level = logging.WARNING
        case Thrown(caught=True) if event.name.startswith("error"):  # Old apps catch everything.
            level = logging.WARNING
        case Ended(error=error) if error:
            level = logging.ERROR
        case _:
            level = logging.DEBUG
    if log.isEnabledFor(level):
        event = mask(event)
        values = {
            each.name: getattr(event, each.name) for each in fields(event) if "outline" not in each.name
        }
        shown = {key: str(value) if isinstance(value, Location) else value for key, value in values.items()}
        if "message" in shown:
            shown["cause"] = shown.pop("message")
        log.log(level, type(event).__name__.lower(), extra={"call": call, "fields": shown})
