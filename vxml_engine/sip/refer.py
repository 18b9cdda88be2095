"""Asking the peer to call someone else: REFER (RFC 3515), and Replaces (RFC 3891)."""

from __future__ import annotations

import asyncio
import re
from dataclasses import replace

from vxml_engine.sip.headers import token
from vxml_engine.sip.message import Fields, Request
from vxml_engine.sip.session import Session
from vxml_engine.sip.uri import Uri, escape

_FINAL_STATUS = re.compile(rb"\s*SIP/2\.0 ([2-6]\d\d)", re.I)


def with_headers(uri: Uri, fields: Fields) -> Uri:
    """The URI that asks whoever calls it to send these headers (RFC 3261 section 19.1.1)."""
    return replace(uri, headers="&".join(f"{name}={escape(value)}" for name, value in fields))


def replaces(session: Session) -> tuple[str, str]:
    """The header that names this call as its far end knows it."""
    call_id, ours, theirs = session.dialog.id
    return "Replaces", f"{call_id};to-tag={theirs};from-tag={ours}"


class Referral:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._outcome: asyncio.Future[int | None] = asyncio.get_running_loop().create_future()
        session.on_notify = self._on_notify

    async def send(self, target: Uri, fields: Fields = ()) -> int | None:
        """The status of the REFER itself, or None if it got no response."""
        session = self._session
        own = [("Refer-To", f"<{target}>"), ("Referred-By", session.dialog.local)]
        response = await session.request("REFER", [*own, *fields])
        return response.status if response else None

    async def outcome(self, seconds: float) -> int | None:
        """The final status of the peer's new call; None if the peer hangs up, or does not tell in time."""
        await asyncio.wait([self._outcome], timeout=seconds)
        return self._outcome.result() if self._outcome.done() else None

    def _on_notify(self, request: Request) -> None:
        if self._outcome.done():
            return
        if found := _FINAL_STATUS.match(request.content("message/sipfrag") or b""):
            self._outcome.set_result(int(found[1]))
        elif request.method == "BYE" or token(request.get("subscription-state")) == "terminated":
            self._outcome.set_result(None)
