"""Calls, live and stored, of every node."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from itertools import islice
from typing import Any

from aiohttp import web

from vxml_engine.records.call import timestamp
from vxml_engine.records.changes import Changes
from vxml_engine.records.database import DatabaseError
from vxml_engine.records.history import History
from vxml_engine.records.live import live, live_call
from vxml_engine.server.api import schemas
from vxml_engine.server.api.downloads import send_download
from vxml_engine.server.api.errors import Refusal
from vxml_engine.server.api.routes import Ask, Routes
from vxml_engine.server.cluster import END_CALL, ENDED_BY_ADMIN
from vxml_engine.server.tool_worker import ToolWorker

EXPORTS = {"json": "application/json", "csv": "text/csv"}

routes = Routes()
log = logging.getLogger("vxml.changes")


@routes.add("GET", "/api/calls", "read")
async def list_history(ask: Ask, query: schemas.HistoryQuery) -> schemas.History:
    """List finished calls, newest first."""
    try:
        page = await ask.blocking(
            History(ask.server.database).page, query.filter(), query.limit, query.cursor
        )
    except ValueError as error:
        raise Refusal(400, str(error)) from None
    return schemas.History.model_validate(page._asdict())


@routes.add("GET", "/api/calls/live", "read")
async def list_live(ask: Ask, query: schemas.LiveQuery) -> schemas.LiveCalls:
    """List the live calls of all nodes, newest first."""
    try:
        (calls, total), complete = await ask.blocking(live, ask.server.database, query.limit), True
    except DatabaseError:
        own = ask.server.calls.live
        calls = [*islice(filter(None, (_own(ask, call) for call in reversed(own))), query.limit)]
        total, complete = len(own), False
    return schemas.LiveCalls.model_validate({"calls": calls, "total": total, "complete": complete})


@routes.add("GET", "/api/calls/export", "read", media_types=tuple(EXPORTS.values()))
async def export_history(ask: Ask, query: schemas.ExportQuery) -> web.StreamResponse:
    """Download every finished call that matches."""
    source = (await ask.server.tools.service()).open(ToolWorker.export, None, query.filter(), query.format)
    headers = {
        "Content-Type": f"{EXPORTS[query.format]}; charset=utf-8",
        "Content-Disposition": f'attachment; filename="calls.{query.format}"',
    }
    return await send_download(ask.request, source, headers)


@routes.add("GET", "/api/calls/{call}", "read")
async def get_call(ask: Ask, call: str) -> schemas.CallEvents:
    """Show a call, live or finished, with its timeline."""
    if own := _own(ask, call):
        return schemas.CallEvents(**own, events=ask.server.recorder.events(call))
    # In this order, as a call leaves the live ones in the transaction that stores it.
    if elsewhere := await ask.blocking(live_call, ask.server.database, call):
        return schemas.CallEvents(**elsewhere, events=None)
    if stored := await ask.blocking(History(ask.server.database).call, call):
        return schemas.CallEvents(**stored)
    raise Refusal(404, "no call has this id")


@routes.add("POST", "/api/calls/{call}/end", "admin", status=202)
async def end_call(ask: Ask, call: str) -> web.Response:
    """Hang up on a live call.

    A call on another node ends within about a second.
    """
    add = Changes(ask.server.database).add
    if own := ask.server.calls.live.get(call):
        own.end(ENDED_BY_ADMIN)
        with suppress(DatabaseError):  # It has ended, and the server's log says so.
            await ask.blocking(add, ask.actor, END_CALL, call)
    elif await ask.blocking(live_call, ask.server.database, call):
        await ask.blocking(add, ask.actor, END_CALL, call)
    else:
        raise Refusal(404, "no live call has this id")
    log.info(END_CALL, extra={"call": call, "fields": {"actor": ask.actor}})
    return web.Response(status=202)


def _own(ask: Ask, call_id: str) -> dict[str, Any] | None:
    if not ((call := ask.server.calls.live.get(call_id)) and call.facts):
        return None
    times = {"started": timestamp(call.started), "duration": round(time.time() - call.started, 3)}
    return call.facts.row(ask.server.node) | times
