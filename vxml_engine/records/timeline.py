"""One call's trace as it is stored: masked, bounded, and as JSON, whatever kinds of event it has."""

from __future__ import annotations

import json
import re
from collections import deque
from dataclasses import fields
from functools import cache, lru_cache
from typing import Any

from vxml_engine.events import Location
from vxml_engine.interpreter.trace import Ended, Heard, TraceEvent, mask

MAX_EVENT = 4000
"""Characters of JSON, past which an event's long values are cut."""
MAX_VALUE = 500

_encode = json.JSONEncoder(separators=(",", ":"), default=str, allow_nan=False).encode
_place = lru_cache(maxsize=4096)(Location.__str__)


class Timeline:
    """Of a call with too many events it keeps both ends, as the last ones tell why it ended."""

    __slots__ = ("_head", "_limit", "_omitted", "_omitted_at", "_tail", "ended", "turns")

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._head: list[str] = []
        self._tail: deque[tuple[float, str]] = deque()
        self._omitted = 0
        self._omitted_at = 0.0
        self.turns = 0
        self.ended: Ended | None = None

    def add(self, event: TraceEvent, at: float) -> None:
        """`at` is in seconds from the start of the call."""
        event = mask(event)
        if isinstance(event, Heard):
            self.turns += 1
        elif isinstance(event, Ended):
            self.ended = event
        at = round(at, 3)
        entry = _entry(event, at)
        if len(self._head) < self._limit // 2:
            self._head.append(entry)
            return
        self._tail.append((at, entry))
        if len(self._head) + len(self._tail) > self._limit:
            self._omitted_at, _ = self._tail.popleft()
            self._omitted += 1

    def json(self) -> str:
        gap = [{"at": self._omitted_at, "event": "omitted", "count": self._omitted}] if self._omitted else []
        return f"[{','.join([*self._head, *map(_encode, gap), *(entry for _, entry in self._tail)])}]"


def _entry(event: TraceEvent, at: float) -> str:
    kind, names = _layout(type(event))  # type: ignore[arg-type]
    entry: dict[str, Any] = {"at": at, "event": kind}
    for name in names:
        value = getattr(event, name)
        if isinstance(value, Location):
            entry[name] = _place(value)
        elif value is not None and value != "" and value != ():
            entry[name] = value
    try:
        if len(text := _encode(entry)) <= MAX_EVENT:
            return text
    except (TypeError, ValueError, RecursionError):
        pass
    return _encode({name: _shorten(value) for name, value in entry.items()})


@cache
def _layout(kind: type[TraceEvent]) -> tuple[str, tuple[str, ...]]:
    """An event's stored name, and its fields less those that only stand in for masked ones."""
    stand_ins = {each.metadata.get("instead") for each in fields(kind)}
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", kind.__name__).lower()
    return name, tuple(each.name for each in fields(kind) if each.name not in stand_ins)


def _shorten(value: Any) -> Any:
    try:
        text = value if isinstance(value, str) else _encode(value)
    except (TypeError, ValueError, RecursionError):
        return None
    return value if len(text) <= MAX_VALUE else text[:MAX_VALUE] + "…"
