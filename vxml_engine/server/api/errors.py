"""Every failure of a request, as a status and `{"error": "its cause"}`."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from vxml_engine.events import Event
from vxml_engine.records.database import DatabaseError
from vxml_engine.records.deployments import NotFound
from vxml_engine.records.idempotency import KeyReused
from vxml_engine.server.streams import Full

log = logging.getLogger("vxml.http")
_EVENTS = {"error.noresource": 503, "error.notfound": 404, "error.connection.noauthorization": 403}


class Refusal(Exception):
    def __init__(
        self, status: int, cause: str, headers: Mapping[str, str] | None = None, **more: Any
    ) -> None:
        super().__init__(cause)
        self.status, self.headers, self.more = status, headers, more


def refusal_for(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case web.HTTPException():
            allowed = {"Allow": error.headers[hdrs.ALLOW]} if hdrs.ALLOW in error.headers else None
            return Refusal(
                error.status, (error.text or error.reason).removeprefix(f"{error.status}: "), allowed
            )
        case ValidationError():  # The value is not quoted, as it may be a secret.
            faults = (": ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors()[:10])
            cause = "; ".join(faults).replace("Value error, ", "")
            return Refusal(400, cause.replace("Extra inputs are not permitted", "no such parameter or field"))
        case NotFound():
            return Refusal(404, str(error))
        case KeyReused():
            return Refusal(422, str(error))
        case Event():
            return Refusal(_EVENTS.get(error.name, 422), str(error))
        case DatabaseError() | Full():
            return Refusal(503, str(error), {hdrs.RETRY_AFTER: "5"})
        case ConnectionError() | TimeoutError() | web.RequestPayloadError():
            return Refusal(400, "the request did not arrive whole")
    log.error("an internal fault in a request", exc_info=error)
    return Refusal(500, f"an internal fault ({type(error).__name__}); the server's log has more")


@web.middleware
async def as_json_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Exception as error:
        refusal = refusal_for(error)
    if request.writer.output_size and request.transport:
        request.transport.abort()  # A download that broke off must not look whole.
    body = {"error": str(refusal), **refusal.more}
    return web.json_response(body, status=refusal.status, headers=refusal.headers)
