"""Putting finished calls into the database, and taking old ones out."""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import bindparam, delete, select

from vxml_engine.records.call import NODE_LOST
from vxml_engine.records.database import Database
from vxml_engine.records.spool import Record
from vxml_engine.records.tables import calls, live_calls, timelines

PURGE_BATCH = 1000


def store(database: Database, records: Iterable[Record]) -> None:
    """A call's first record stands, unless it only said that the node was lost. So a retry is harmless."""
    if not (unique := {record.row["id"]: record for record in reversed(list(records))}):
        return
    insert = database.insert(calls)
    ending = {name: insert.excluded[name] for name in ("duration", "turns", "reason", "error")}
    with database.transaction() as connection:
        connection.execute(
            insert.on_conflict_do_update(
                index_elements=["id"], set_=ending, where=calls.c.reason == NODE_LOST
            ),
            [record.row for record in unique.values()],
        )
        connection.execute(
            database.insert(timelines).on_conflict_do_nothing(),
            [{"id": call, "events": record.events} for call, record in unique.items()],
        )
        connection.execute(
            delete(live_calls).where(live_calls.c.id == bindparam("call")),
            [{"call": call} for call in unique],
        )


def purge(database: Database, before: float) -> bool:
    """Delete a batch of the calls that began before a time, and say whether more may be left."""
    oldest = select(calls.c.id).where(calls.c.started < before).order_by(calls.c.started).limit(PURGE_BATCH)
    with database.transaction() as connection:
        return connection.execute(delete(calls).where(calls.c.id.in_(oldest))).rowcount == PURGE_BATCH
