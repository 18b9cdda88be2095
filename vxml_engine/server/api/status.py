"""The server itself: its health, its metrics, and the log of changes."""

from __future__ import annotations

import asyncio
from functools import cache
from importlib.metadata import version

from aiohttp import hdrs, web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from vxml_engine.records.changes import Changes
from vxml_engine.server.api import schemas
from vxml_engine.server.api.routes import Ask, Routes

routes = Routes()
_version = cache(version)


@routes.add("GET", "/healthz", "anyone", media_types=("application/json",))
async def get_health(ask: Ask) -> web.Response:
    """Answer 200 while calls can be taken, and 503 otherwise."""
    health = _health(ask)
    return web.json_response(dict(health), status=200 if health.status == "ok" else 503)


@routes.add("GET", "/metrics", "read", media_types=("text/plain",))
async def get_metrics(ask: Ask) -> web.Response:
    """Give this node's Prometheus metrics."""
    # Not on the API's threads: a database that hangs takes them all, just when metrics are wanted.
    body = await asyncio.to_thread(generate_latest, ask.server.metrics.registry)
    return web.Response(body=body, headers={hdrs.CONTENT_TYPE: CONTENT_TYPE_LATEST})


@routes.add("GET", "/api/status", "read")
async def get_status(ask: Ask) -> schemas.Status:
    """Describe this node, and the role of your token."""
    return schemas.Status(
        **dict(_health(ask)),
        node=ask.server.node,
        version=_version("vxml-engine"),
        capacity=ask.server.config.capacity,
        role=ask.role,
    )


@routes.add("GET", "/api/changes", "read")
async def list_changes(ask: Ask, query: schemas.ChangesQuery) -> schemas.Changes:
    """List what administrators have changed on any node, newest first."""
    page = await ask.blocking(Changes(ask.server.database).page, query.limit, query.before)
    return schemas.Changes.model_validate({"changes": page})


def _health(ask: Ask) -> schemas.Health:
    return schemas.Health(status=ask.server.status, calls=len(ask.server.calls.live))
