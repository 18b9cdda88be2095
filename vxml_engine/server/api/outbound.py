"""Placing a call that runs an app."""

from __future__ import annotations

import logging
import uuid
from contextlib import suppress
from dataclasses import replace

from vxml_engine.events import Event
from vxml_engine.records.call import number
from vxml_engine.records.changes import Changes
from vxml_engine.records.database import DatabaseError
from vxml_engine.records.idempotency import IdempotencyKeys
from vxml_engine.server.api import schemas
from vxml_engine.server.api.errors import Refusal
from vxml_engine.server.api.routes import Ask, Routes
from vxml_engine.server.streams import Full
from vxml_engine.sip.outgoing import Refused

KEY = "Idempotency-Key"
BUSY, UNANSWERED = (486, 600, 603), (408, 480, 487)
_KEY = {
    "name": KEY,
    "in": "header",
    "schema": {"type": "string"},
    "description": "For 24 hours, on every node, the same request with the same key places no second call.",
}

routes = Routes()
log = logging.getLogger("vxml.changes")


@routes.add("POST", "/api/calls", "admin", status=201, openapi={"parameters": [_KEY]})
async def place_call(ask: Ask, body: schemas.Dialling) -> schemas.Dialled:
    """Place a call that runs an app.

    The reply comes when the call is answered or has failed. After an error, nobody has been rung.
    """
    keys, key = IdempotencyKeys(ask.server.database), ask.request.headers.get(KEY)
    call_id = uuid.uuid4().hex
    if key and (first := await ask.blocking(keys.claim, key, body.model_dump(), call_id)) != call_id:
        return schemas.Dialled(id=first, outcome="repeated")
    try:
        dialled = await _dial(ask, body, call_id)
    except (Event, Full, Refusal):
        if key:
            with suppress(DatabaseError):
                await ask.blocking(keys.release, key, call_id)
        raise
    log.info("place_call", extra={"call": call_id, "fields": {"actor": ask.actor, "app": body.app}})
    with suppress(DatabaseError):
        detail = f"{body.app} to {number(body.to)}"
        await ask.blocking(Changes(ask.server.database).add, ask.actor, "place_call", call_id, detail)
    return dialled


async def _dial(ask: Ask, body: schemas.Dialling, call_id: str) -> schemas.Dialled:
    app = ask.app(body.app)
    app = replace(app, session={**app.session, "data": body.data})
    try:
        await ask.server.telephony.dial(body.to, app, aai=body.aai, timeout=body.timeout, call_id=call_id)
    except TimeoutError:
        return schemas.Dialled(id=call_id, outcome="noanswer")
    except OSError as error:
        status = error.status if isinstance(error, Refused) else None
        outcome = "busy" if status in BUSY else "noanswer" if status in UNANSWERED else "failed"
        return schemas.Dialled.model_validate({"id": call_id, "outcome": outcome, "cause": str(error)})
    return schemas.Dialled(id=call_id, outcome="answered")
