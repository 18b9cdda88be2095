"""The signalling of `<transfer>` (RFC 5552 section 6)."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Transfer, TransferOutcome
from vxml_engine.server.streams import Full
from vxml_engine.server.telephony.destinations import way_to
from vxml_engine.sip.endpoint import CALL_HEADER, Endpoint
from vxml_engine.sip.outgoing import OutgoingCall, Refused
from vxml_engine.sip.refer import Referral, replaces, with_headers
from vxml_engine.sip.session import Session
from vxml_engine.sip.transaction import TIMEOUT
from vxml_engine.sip.uri import Uri, escape

if TYPE_CHECKING:
    from vxml_engine.server.call import Call

MAX_AAI = 2048
MAX_USER_TO_USER = 128
"""What ISDN, and so most carriers, will carry."""
NOTIFY_SECONDS = 2.0
"""Some PBXs abandon a blind transfer if our BYE comes before they have acted on it."""

_OUTCOMES: dict[int | None, TransferOutcome] = {
    None: "network_busy",
    408: "noanswer",
    480: "noanswer",
    486: "busy",
    600: "busy",
    603: "busy",
}
_ERRORS = {
    **dict.fromkeys([401, 403, 407], "error.connection.noauthorization"),
    **dict.fromkeys([404, 484, 604], "error.connection.baddestination"),
    **dict.fromkeys([405, 501], "error.unsupported.transfer.{type}"),
    503: "error.connection.noresource",
}


class Transferring:
    """One transfer, to a `uri` that is allowed. A caller with no SIP `session` can only be bridged."""

    def __init__(
        self, endpoint: Endpoint, call: Call, session: Session | None, uri: Uri, request: Transfer
    ) -> None:
        self._endpoint = endpoint
        self._call = call
        self._session = session
        self._request = request
        self._destination = way_to(uri, endpoint.settings.trunks.values())
        self._target = with_aai(self._destination.uri if self._destination else uri, request.aai)
        self._fields = self._context()

    async def run(self) -> TransferOutcome:
        try:
            match self._request.type, self._session:
                case "bridge", _:
                    return await self._bridge()
                case "blind", Session() as session:
                    return await self._blind(session)
                case "consultation", Session() as session:
                    return await self._consultation(session)
                case kind, _:
                    raise Event(f"error.unsupported.transfer.{kind}", "this caller is not on a SIP call")
        except Refused as refusal:
            return self._failure(refusal.status)
        except TimeoutError:
            return "noanswer"

    async def _blind(self, session: Session) -> TransferOutcome:
        referral = Referral(session)
        target = self._target if self._target.scheme == "tel" else with_headers(self._target, self._fields)
        status = await referral.send(target, [(CALL_HEADER, self._call.id), *self._fields])
        if not status or status >= 300:
            return self._failure(status)
        session.delay_bye(referral.outcome(NOTIFY_SECONDS))
        return "transferred"

    async def _bridge(self) -> TransferOutcome:
        async with self._second_leg() as leg:
            return (
                "far_end_disconnect" if await asyncio.shield(leg.ended) == "hangup" else "network_disconnect"
            )

    async def _consultation(self, session: Session) -> TransferOutcome:
        async with self._second_leg() as leg:
            referral = Referral(session)
            # The address that we dialled, never the far end's Contact, which it could set to any number.
            status = await referral.send(with_headers(self._target, [replaces(leg)]))
            if not status or status >= 300:
                raise Event(
                    "error.unsupported.transfer.consultation",
                    f"the caller's side answered REFER with {status}",
                )
            outcome = await referral.outcome(TIMEOUT)
            gone = outcome is None and session.ended.done() and leg.ended.done()
            return "transferred" if gone or (outcome and outcome < 300) else "unknown"

    @asynccontextmanager
    async def _second_leg(self) -> AsyncIterator[Session]:
        if not (destination := self._destination):
            raise Event("error.connection.noroute", "no trunk in sip.trunks takes this number")
        destination = replace(
            destination, uri=self._target, fields=[(CALL_HEADER, self._call.id), *self._fields]
        )
        with suppress(ValueError):
            destination = replace(
                destination, caller=destination.caller or str(Uri.parse(self._call.connection.remote_uri))
            )
        deadline = asyncio.get_running_loop().time() + self._request.connecttimeout
        try:
            async with asyncio.timeout_at(deadline):
                outgoing = await OutgoingCall.to(self._endpoint, destination)
            stream = await self._call.open_leg(outgoing.flow.local[0])
        except Full as error:
            raise Event("error.connection.noresource", str(error)) from None
        except (ConnectionError, TimeoutError):
            raise Refused(None) from None
        except OSError as error:
            raise Event("error.connection.noroute", f"the destination cannot be reached: {error}") from None
        try:
            outgoing.on_media = stream.configure
            async with asyncio.timeout_at(deadline):
                leg = await outgoing.invite(stream.port)
            try:
                stream.on_lost = leg.hang_up
                stream.answered()
                yield leg
            finally:
                leg.hang_up()
        finally:
            stream.close()

    def _failure(self, status: int | None) -> TransferOutcome:
        if status in _ERRORS:
            raise Event(
                _ERRORS[status].format(type=self._request.type), f"the transfer was refused with {status}"
            )
        return _OUTCOMES.get(status, "unknown")

    def _context(self) -> list[tuple[str, str]]:
        """The headers that tell an agent about the call. Their names come from the operator alone."""
        settings, connection = self._endpoint.settings, self._call.connection
        received = connection.details.get("headers", {})
        known = {
            "call": self._call.id,
            "caller": _number(connection.remote_uri),
            "dialled": _number(connection.local_uri),
        }
        fields = {
            name: re.sub(r"\{(call|caller|dialled)\}", lambda found: known[found[1]], value)
            for name, value in settings.transfer_headers.items()
        }
        fields |= {name: value for name in settings.forward_headers if (value := received.get(name.lower()))}
        if own := user_to_user(self._request.aai):
            fields = {name: value for name, value in fields.items() if name.lower() != "user-to-user"}
        return [*fields.items(), *own]


def with_aai(uri: Uri, aai: str | None) -> Uri:
    if aai and len(aai) > MAX_AAI:
        raise Event("error.connection.protocol.513", f"aai is longer than {MAX_AAI} characters")
    return replace(uri, parameters=f"{uri.parameters};aai={escape(aai)}") if aai else uri


def user_to_user(aai: str | None) -> list[tuple[str, str]]:
    """RFC 7433, which contact centres read where RFC 5552's parameter is unknown."""
    data = (aai or "").encode(errors="replace")
    return [("User-to-User", f"{data.hex()};encoding=hex")] if 0 < len(data) <= MAX_USER_TO_USER else []


def _number(uri: str) -> str:
    try:
        return escape(Uri.parse(uri).dialled)
    except ValueError:
        return ""
