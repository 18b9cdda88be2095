"""What reaches a node from the others, through the database: deployments, and requests to end calls."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from vxml_engine.records.changes import Changes
from vxml_engine.records.database import DatabaseError

if TYPE_CHECKING:
    from vxml_engine.server.server import Server

POLL_SECONDS = 1.0
END_CALL = "end_call"
"""The action in the log of changes. The entry is itself the request, for whichever node has that call."""
ENDED_BY_ADMIN = "ended_by_admin"
PAGE = 50
log = logging.getLogger(__name__)


async def follow_cluster(server: Server) -> None:
    changes, seen = Changes(server.database), None
    while True:
        try:
            with suppress(DatabaseError):  # The recorder reports an outage.
                await server.catalog.sync()
                seen, to_end = await asyncio.to_thread(_calls_to_end, changes, seen)
                for call_id in to_end & server.calls.live.keys():
                    server.calls.live[call_id].end(ENDED_BY_ADMIN)
        except Exception:
            log.exception("a fault in following the database")
        await asyncio.sleep(POLL_SECONDS)


def _calls_to_end(changes: Changes, seen: int | None) -> tuple[int, set[str]]:
    """It reads a page past the last entry `seen`, as entries may commit out of order."""
    entries = page = changes.page(PAGE)
    while seen is not None and len(page) == PAGE and page[0]["id"] > seen:
        page = changes.page(PAGE, page[-1]["id"])
        entries = entries + page
    return entries[0]["id"] if entries else 0, {
        each["subject"] for each in entries if each["action"] == END_CALL
    }
