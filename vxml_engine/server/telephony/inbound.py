"""A call that comes to us, from its INVITE to its end."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Listening, Transfer
from vxml_engine.interpreter.settings import App
from vxml_engine.server.streams import Full
from vxml_engine.server.telephony import session_variables
from vxml_engine.server.telephony.destinations import fallback_uri
from vxml_engine.server.telephony.line import SipLine
from vxml_engine.server.telephony.routing import chosen_app, route
from vxml_engine.server.telephony.transfer import Transferring
from vxml_engine.sip import sdp
from vxml_engine.sip.access import Refusal
from vxml_engine.sip.endpoint import CALL_HEADER, Endpoint
from vxml_engine.sip.incoming import Incoming
from vxml_engine.sip.invitation import Invitation
from vxml_engine.sip.session import Session
from vxml_engine.sip.uri import escape

if TYPE_CHECKING:
    from vxml_engine.server.calls import Calls

log = logging.getLogger("vxml.sip")

PREPARED_SECONDS = 300.0
"""How long a call with no media (RFC 5552 section 2.3) may wait for the re-INVITE that starts it."""


class InboundCall:
    """Making one raises the Refusal of an INVITE that reaches no app."""

    def __init__(
        self, endpoint: Endpoint, incoming: Incoming, apps: Mapping[str, App], template: App
    ) -> None:
        self._endpoint = endpoint
        self._apps = apps
        self._chosen = chosen_app(incoming.request.uri, apps, template)
        self._name = "" if self._chosen else route(incoming.request, endpoint.settings.routes, apps)
        self._invitation = Invitation(endpoint, incoming)

    async def run(self, calls: Calls) -> None:
        """Cancelling it ends the call, whatever its state."""
        invitation, task = self._invitation, asyncio.current_task()
        assert task
        self._line = line = SipLine(self._endpoint, task.cancel)
        try:
            line.call = call = await calls.open(invitation.flow.local[0], line)
        except Full as error:
            return invitation.refuse(Refusal(503, str(error), ("Retry-After", "5")))
        except BaseException:
            invitation.refuse(Refusal(503))
            raise
        invitation.on_cancel = task.cancel
        if invitation.cancelled:
            task.cancel()  # It strikes within `_load`, once the call has a record.
        session = None
        try:
            loaded = await self._load()
            if invitation.cancelled or (self._chosen and not loaded):
                return invitation.refuse(Refusal(500, "the VoiceXML document could not be fetched or parsed"))
            line.connect(session := invitation.session(call.stream.port))
            session.accept(invitation.incoming, [(CALL_HEADER, call.id)])
            await _first_of(session.ready, session.ended, seconds=PREPARED_SECONDS)
            if session.ended.done() or not session.ready.done():
                return session.hang_up(ending="no-media")
            line.confirm(session)
            if loaded:
                call.start()
            else:
                falling_back = self._endpoint.tasks.spawn(self._fall_back(session))
                session.ended.add_done_callback(lambda _: falling_back.cancel())
            await asyncio.shield(session.ended)
        finally:
            if session:
                session.hang_up()
                line.left(session)
            else:
                invitation.refuse(Refusal(503))
                call.caller_left("cancelled" if invitation.cancelled else "refused")

    async def _load(self) -> bool:
        """Whether the app, or else the fallback app, is ready to run."""
        invitation, fallback = self._invitation, self._endpoint.settings.fallback.app
        media = session_variables.agreed(invitation.media.parameters)
        if not invitation.request.content(sdp.MEDIA_TYPE):
            media = session_variables.offered(self._endpoint.settings.codecs)
        connection = session_variables.inbound(self._line.call.id, invitation.request, media)
        self._line.call.connection = connection  # For a fallback transfer, should no app load.
        for name in [self._name, fallback] if fallback and not self._chosen else [self._name]:
            if not (app := self._chosen or self._apps.get(name)):
                log.error("the SIP settings name the app %r, which is not being served", name)
                app = App(name, f"unserved:{escape(name)}")  # Its failure to load gives the call a record.
            with suppress(Event):  # The call has logged and recorded it.
                await self._line.call.load(app, connection)
                return True
        return False

    async def _fall_back(self, session: Session) -> None:
        call, fallback = self._line.call, self._endpoint.settings.fallback
        done = False
        with suppress(Event):
            if fallback.prompt:
                await call.say(fallback.prompt)
                done = not fallback.destination
            if fallback.destination:
                request = Transfer(fallback.destination, "blind", Listening())
                transfer = Transferring(self._endpoint, call, session, fallback_uri(request.dest), request)
                done = await transfer.run() == "transferred"
        if done:
            session.hang_up(ending="fallback")
        else:
            call.fail()


async def _first_of(*futures: asyncio.Future[Any], seconds: float) -> None:
    await asyncio.wait(futures, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
