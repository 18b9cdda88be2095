"""Every node's live calls. A node holds a lease; when that expires, its calls are recorded as lost."""

from __future__ import annotations

import time
import uuid
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, RowMapping, bindparam, delete, func, literal, select, update

from vxml_engine.records.call import NODE_LOST, clean, timestamp
from vxml_engine.records.database import Database
from vxml_engine.records.tables import calls, leases, live_calls

FACTS = [column for column in live_calls.c if column.name != "lease"]
_LEASED = live_calls.join(leases, leases.c.id == live_calls.c.lease)


def live(database: Database, limit: int = 1000) -> tuple[list[dict[str, Any]], int]:
    """The newest live calls of all nodes, and how many there are in all."""
    query = select(*FACTS).select_from(_LEASED).where(leases.c.expires >= database.now)
    with database.transaction() as connection:
        rows = connection.execute(query.order_by(live_calls.c.started.desc()).limit(limit)).mappings().all()
        total = connection.execute(query.with_only_columns(func.count())).scalar_one()
    return [*map(_public, rows)], total


def live_call(database: Database, call_id: str) -> dict[str, Any] | None:
    """A call that is live on any node."""
    with database.transaction() as connection:
        row = connection.execute(select(*FACTS).where(live_calls.c.id == clean(call_id))).mappings().first()
    return _public(row) if row else None


def _public(row: RowMapping) -> dict[str, Any]:
    duration = round(max(0, time.time() - row["started"]), 3)
    return {**row, "started": timestamp(row["started"]), "duration": duration}


class Lease:
    """This node's claim to be alive, and the calls that it has published under it."""

    def __init__(self, database: Database, timeout: float) -> None:
        self._database = database
        self._timeout = timeout
        self._id = uuid.uuid4().hex
        self._published: set[str] = set()
        self._renewed = -timeout

    def publish(self, rows: Mapping[str, dict[str, Any]]) -> None:
        """Add the calls that are new. A call's row goes when its record is stored."""
        self._published &= rows.keys()
        if len(self._published) == len(rows) and time.monotonic() < self._renewed + self._timeout / 5:
            return
        with self._database.transaction() as connection:
            published = self._published if self._renew(connection, rows) else set()
            if new := [row | {"lease": self._id} for key, row in rows.items() if key not in published]:
                connection.execute(self._database.insert(live_calls).on_conflict_do_nothing(), new)
        self._published = set(rows)
        self._renewed = time.monotonic()

    def _renew(self, connection: Connection, rows: Mapping[str, dict[str, Any]]) -> bool:
        """Whether the lease still stood. If not, the calls that were taken for lost are live again."""
        times = {"renewed": self._database.now, "expires": self._database.now + self._timeout}
        if connection.execute(update(leases).where(leases.c.id == self._id).values(times)).rowcount:
            return True
        connection.execute(leases.insert().values(id=self._id, **times))
        if rows:
            mistaken = delete(calls).where(calls.c.id == bindparam("call"), calls.c.reason == NODE_LOST)
            connection.execute(mistaken, [{"call": row["id"]} for row in rows.values()])
        return False

    def release(self) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(live_calls).where(live_calls.c.lease == self._id))
            connection.execute(delete(leases).where(leases.c.id == self._id))
        self._published = set()


def record_lost_calls(database: Database) -> None:
    """Give each call of a dead node a record, which lasts until the node was last heard from."""
    with database.transaction() as connection:
        expired = delete(leases).where(leases.c.expires < database.now)
        for lease, renewed in connection.execute(expired.returning(leases.c.id, leases.c.renewed)).all():
            its = live_calls.c.lease == lease
            duration = (func.max if database.file else func.greatest)(renewed - live_calls.c.started, 0)
            lost = select(*FACTS, duration, literal(0), literal(NODE_LOST)).where(its)
            names = [*(column.name for column in FACTS), "duration", "turns", "reason"]
            connection.execute(database.insert(calls).from_select(names, lost).on_conflict_do_nothing())
            connection.execute(delete(live_calls).where(its))
