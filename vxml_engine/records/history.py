"""Reading stored calls: a page, one call, or all that match. Results are ready to be sent as JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, RowMapping, or_, select

from vxml_engine.records.call import clean, number, timestamp
from vxml_engine.records.database import Database
from vxml_engine.records.tables import calls, timelines

MAX_PAGE = 1000
UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

_WITH_EVENTS = select(calls, timelines.c.events).select_from(calls.outerjoin(timelines))


@dataclass(frozen=True, slots=True)
class Filter:
    """Calls that match every part given, and began from `since` to just before `until`."""

    app: str | None = None
    version: int | None = None
    reason: str | None = None
    caller: str | None = None
    callee: str | None = None
    since: float | None = None
    until: float | None = None

    def __post_init__(self) -> None:
        if self.version is not None and not (self.app and 0 < self.version < 2**31):
            raise ValueError("a version is a number from 1, and needs an app")

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        for name, stored in (("app", clean), ("reason", clean), ("caller", number), ("callee", number)):
            if value := getattr(self, name):
                yield calls.c[name] == stored(value)
        if self.version is not None:
            yield calls.c.version == self.version
        if self.since is not None:
            yield calls.c.started >= self.since
        if self.until is not None:
            yield calls.c.started < self.until


class Page(NamedTuple):
    calls: list[dict[str, Any]]
    next: str | None
    """The `cursor` of the page of older calls, if there are any."""


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(self, which: Filter, limit: int = 50, cursor: str | None = None, events: bool = False) -> Page:
        """Newest first. Calls that arrive between pages shift nothing, and a deep page costs no more."""
        if not 1 <= limit <= MAX_PAGE:
            raise ValueError(f"a page holds from 1 to {MAX_PAGE} calls")
        query = (_WITH_EVENTS if events else select(calls)).where(*which.conditions())
        if cursor:
            started, call = _position(cursor)
            query = query.where(calls.c.started <= started, or_(calls.c.started < started, calls.c.id < call))
        query = query.order_by(calls.c.started.desc(), calls.c.id.desc()).limit(limit + 1)
        with self._database.transaction() as connection:
            rows = connection.execute(query).mappings().all()
        last = rows[limit - 1] if len(rows) > limit else None
        return Page(
            [_public(row) for row in rows[:limit]], f"{last['started']!r}_{last['id']}" if last else None
        )

    def all(self, which: Filter, events: bool = False) -> Iterator[dict[str, Any]]:
        """Newest first, in little memory, and with no transaction open while the reader is slow."""
        page = self.page(which, 250, None, events)
        yield from page.calls
        while page.next:
            page = self.page(which, 250, page.next, events)
            yield from page.calls

    def call(self, call_id: str) -> dict[str, Any] | None:
        """One call, with its `events`."""
        with self._database.transaction() as connection:
            row = connection.execute(_WITH_EVENTS.where(calls.c.id == clean(call_id))).mappings().first()
        return _public(row) if row else None


def moment(text: str) -> float:
    """The Unix time of an ISO 8601 date or time (UTC unless it has a zone), or of an age such as `7d`."""
    try:
        if unit := UNITS.get(text[-1:].lower()):
            return (datetime.now(UTC) - timedelta(**{unit: float(text[:-1])})).timestamp()
        time = datetime.fromisoformat(text.upper())
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time such as 2027-01-31, 2027-01-31T09:00, 12h or 7d") from None


def _position(cursor: str) -> tuple[float, str]:
    started, _, call = cursor.partition("_")
    try:
        if call and math.isfinite(float(started)):
            return float(started), clean(call)
    except ValueError:
        pass
    raise ValueError("the cursor is not one that a page gave")


def _public(row: RowMapping) -> dict[str, Any]:
    call = {**row, "started": timestamp(row["started"])}
    if "events" in call:
        call["events"] = json.loads(call["events"] or "[]")
    return call
