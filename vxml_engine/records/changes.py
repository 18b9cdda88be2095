"""The log of what administrators changed. It is never purged."""

from __future__ import annotations

import time
from typing import Any

from sqlalchemy import Connection, select

from vxml_engine.records.call import clean, timestamp
from vxml_engine.records.database import Database
from vxml_engine.records.tables import changes


def note(connection: Connection, actor: str, action: str, subject: str, detail: str = "") -> None:
    """Log a change in the transaction that makes it."""
    texts = {"actor": actor, "action": action, "subject": subject, "detail": detail}
    connection.execute(changes.insert(), {"at": time.time(), **{k: clean(v) for k, v in texts.items()}})


class Changes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, actor: str, action: str, subject: str, detail: str = "") -> None:
        """Log a change made outside the database, such as ending a call. Deployments log their own."""
        with self._database.transaction() as connection:
            note(connection, actor, action, subject, detail)

    def page(self, limit: int = 50, before: int | None = None) -> list[dict[str, Any]]:
        """Newest first. `before` is the `id` that the last page ended with."""
        query = select(changes).order_by(changes.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(changes.c.id < before)
        with self._database.transaction() as connection:
            return [{**row, "at": timestamp(row["at"])} for row in connection.execute(query).mappings()]
