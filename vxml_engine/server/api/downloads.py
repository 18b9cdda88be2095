"""Sending a large reply that the tool worker makes, as fast as the client takes it."""

from __future__ import annotations

import asyncio
from contextlib import closing

from aiohttp import web

from vxml_engine.server.tool_worker import Download
from vxml_engine.workers.remote import Remote

STALLED_SECONDS = 120.0


async def send_download(request: web.Request, source: Remote, headers: dict[str, str]) -> web.StreamResponse:
    with closing(source):
        chunk = await source.call(Download.read)  # First, while a failure can still have its own status.
        await (response := web.StreamResponse(headers=headers)).prepare(request)
        while chunk:
            await asyncio.wait_for(response.write(chunk), STALLED_SECONDS)
            chunk = await source.call(Download.read)
    return response
