"""The first tables."""

from typing import Any

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def required(kind: Any, names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names.split()]


def call_columns() -> list[Column[Any]]:
    return [
        Column("id", Text, primary_key=True),
        *required(Text, "node app"),
        Column("version", Integer),
        *required(Text, "direction protocol caller callee"),
        *required(Double, "started"),
    ]


def upgrade() -> None:
    op.create_table(
        "calls",
        *call_columns(),
        *required(Double, "duration"),
        *required(Integer, "turns"),
        *required(Text, "reason"),
        Column("error", Text),
    )
    op.create_index("calls_by_start", "calls", ["started", "app", "version", "reason", "callee"])
    op.create_index("calls_by_app", "calls", ["app", "started", "reason", "callee"])
    op.create_index("calls_by_version", "calls", ["app", "version", "started", "reason", "callee"])
    op.create_index("calls_by_reason", "calls", ["reason", "started", "app", "version", "callee"])
    op.create_index("calls_by_caller", "calls", ["caller", "started"])
    op.create_index("calls_by_callee", "calls", ["callee", "started", "app", "version", "reason"])
    op.create_index("calls_by_callee_app", "calls", ["callee", "app", "started", "version", "reason"])
    op.create_table(
        "timelines",
        Column("id", Text, ForeignKey("calls.id", ondelete="CASCADE"), primary_key=True),
        *required(Text, "events"),
    )
    op.create_table("leases", Column("id", Text, primary_key=True), *required(Double, "renewed expires"))
    op.create_table("live_calls", *call_columns(), *required(Text, "lease"))
    op.create_index("live_calls_by_start", "live_calls", ["started"])
    op.create_table(
        "apps",
        Column("name", Text, primary_key=True),
        *required(Integer, "latest"),
        Column("active", Integer),
    )
    op.create_table(
        "versions",
        Column("app", Text, primary_key=True),
        Column("version", Integer, primary_key=True, autoincrement=False),
        *required(Double, "created"),
        *required(Text, "actor"),
        Column("replaced", Integer),
        Column("url", Text),
        Column("sha256", Text),
        Column("archive", LargeBinary),
    )
    op.create_table(
        "idempotency_keys",
        Column("key", Text, primary_key=True),
        *required(Text, "request call"),
        *required(Double, "created"),
    )
    op.create_index("idempotency_keys_by_age", "idempotency_keys", ["created"])
    op.create_table(
        "changes",
        Column("id", Integer, primary_key=True),
        *required(Double, "at"),
        *required(Text, "actor action subject detail"),
    )
