"""The tables. A change here needs a migration in `migrations/versions`. Times are Unix seconds."""

from __future__ import annotations

from typing import Any

from sqlalchemy import Column, Double, ForeignKey, Index, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()


def _call_columns() -> list[Column[Any]]:
    return [
        Column("id", Text, primary_key=True),
        Column("node", Text, nullable=False),
        Column("app", Text, nullable=False),
        Column("version", Integer),
        Column("direction", Text, nullable=False),
        Column("protocol", Text, nullable=False),
        Column("caller", Text, nullable=False),
        Column("callee", Text, nullable=False),
        Column("started", Double, nullable=False),
    ]


calls = Table(
    "calls",
    metadata,
    *_call_columns(),
    Column("duration", Double, nullable=False),
    Column("turns", Integer, nullable=False),
    Column("reason", Text, nullable=False),
    Column("error", Text),
    # Each filter's index is in the order of the history, so that a page reads only its own rows.
    # The columns after `started` spare a read of the table where two common values seldom meet.
    Index("calls_by_start", "started", "app", "version", "reason", "callee"),
    Index("calls_by_app", "app", "started", "reason", "callee"),
    Index("calls_by_version", "app", "version", "started", "reason", "callee"),
    Index("calls_by_reason", "reason", "started", "app", "version", "callee"),
    Index("calls_by_caller", "caller", "started"),
    Index("calls_by_callee", "callee", "started", "app", "version", "reason"),
    Index("calls_by_callee_app", "callee", "app", "started", "version", "reason"),
)

timelines = Table(
    "timelines",
    metadata,
    Column("id", Text, ForeignKey("calls.id", ondelete="CASCADE"), primary_key=True),
    Column("events", Text, nullable=False),  # A JSON array, so that new kinds of event need no migration.
)

# A lease stands for one run of one node, for as long as the node renews it.
leases = Table(
    "leases",
    metadata,
    Column("id", Text, primary_key=True),
    Column("renewed", Double, nullable=False),
    Column("expires", Double, nullable=False),
)

live_calls = Table(
    "live_calls",
    metadata,
    *_call_columns(),
    Column("lease", Text, nullable=False),
    Index("live_calls_by_start", "started"),
)

apps = Table(
    "apps",
    metadata,
    Column("name", Text, primary_key=True),
    Column("latest", Integer, nullable=False),
    Column("active", Integer),
)

versions = Table(
    "versions",
    metadata,
    Column("app", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("created", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("replaced", Integer),  # The version that a rollback returns to.
    Column("url", Text),
    Column("sha256", Text),
    Column("archive", LargeBinary),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("request", Text, nullable=False),
    Column("call", Text, nullable=False),
    Column("created", Double, nullable=False),
    Index("idempotency_keys_by_age", "created"),
)

changes = Table(
    "changes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("detail", Text, nullable=False),
)
