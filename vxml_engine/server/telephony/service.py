"""The server's SIP side."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from ipaddress import ip_address
from typing import TYPE_CHECKING

from vxml_engine.events import Event
from vxml_engine.interpreter.destinations import permitted
from vxml_engine.interpreter.settings import App
from vxml_engine.server.telephony import session_variables
from vxml_engine.server.telephony.destinations import fallback_uri, to_uri, way_to
from vxml_engine.server.telephony.inbound import InboundCall
from vxml_engine.server.telephony.line import SipLine
from vxml_engine.server.telephony.transfer import user_to_user, with_aai
from vxml_engine.sip.access import Refusal
from vxml_engine.sip.backlog import Backlog
from vxml_engine.sip.endpoint import CALL_HEADER, Endpoint
from vxml_engine.sip.flow import Network
from vxml_engine.sip.incoming import Incoming
from vxml_engine.sip.outgoing import OutgoingCall
from vxml_engine.sip.registration import Registration
from vxml_engine.sip.session import Session
from vxml_engine.sip.settings import SipSettings, Trunk
from vxml_engine.sip.tasks import Tasks
from vxml_engine.sip.transport import Sockets
from vxml_engine.sip.uri import Uri, escape, split_host

if TYPE_CHECKING:
    from vxml_engine.server.call import Call
    from vxml_engine.server.calls import Calls

log = logging.getLogger("vxml.sip")

RESOLVE_SECONDS = 60.0


class Telephony:
    def __init__(
        self,
        settings: SipSettings,
        apps: Mapping[str, App],
        calls: Calls,
        *,
        template: App = App("dialog", ""),  # noqa: B008 (it is immutable)
        network: Network | None = None,
    ) -> None:
        """`template` has the settings for a document that an INVITE names, and that belongs to no app."""
        self.endpoint = Endpoint(settings, network or Sockets(settings), self._on_invite)
        self._settings = settings
        self._apps = apps
        self._calls = calls
        self._template = template
        self._tasks = Tasks()
        self._backlog = Backlog()
        self.registrations = [
            Registration(self.endpoint, name, trunk)
            for name, trunk in settings.trunks.items()
            if trunk.registration
        ]

    @property
    def draining(self) -> bool:
        return self.endpoint.draining

    @draining.setter
    def draining(self, value: bool) -> None:
        self.endpoint.draining = value

    async def start(self) -> None:
        """Raises OSError for a port that is taken, and ValueError for settings that cannot work."""
        _check(self._settings)
        await self.endpoint.open()
        trunks = self._settings.trunks.items()
        await asyncio.gather(*(self._resolve(*each) for each in trunks))
        for name, trunk in trunks:
            self._tasks.spawn(self._follow(name, trunk))
        for registration in self.registrations:
            self._tasks.spawn(registration.keep())

    async def stop(self) -> None:
        self.draining = True
        await self._tasks.cancel()
        for registration in self.registrations:
            self.endpoint.tasks.spawn(registration.remove())
        await self.endpoint.close()

    def address(self, app: str) -> str:
        network = self.endpoint.network
        plain = network.addresses("UDP")
        host, port = (plain or network.addresses("TLS"))[0]
        if ip_address(host).is_unspecified:
            host = str(self._settings.advertise or ("::1" if ":" in host else "127.0.0.1"))
        return str(Uri("sip" if plain else "sips", escape(app), host, port))

    async def dial(
        self,
        dest: str,
        app: App,
        *,
        aai: str | None = None,
        timeout: float = 30.0,
        call_id: str | None = None,
    ) -> Call:
        """Place a call, and return once it is answered and the app has started.

        Raises Event if `app.allow_transfers` forbids it or the app cannot start, `Full` past capacity,
        TimeoutError if nobody answers, and OSError (`Refused`, with a `status`) if it does not connect.
        """
        uri = to_uri(permitted(dest, app.allow_transfers), self._settings.transfer_parameters)
        destination = way_to(uri, self._settings.trunks.values())
        if not destination:
            raise Event("error.connection.noroute", "no trunk in sip.trunks takes this number")
        fields = user_to_user(aai)
        outgoing = await OutgoingCall.to(
            self.endpoint, replace(destination, uri=with_aai(destination.uri, aai), fields=fields)
        )
        line = SipLine(self.endpoint, outgoing.abandon)
        line.call = call = await self._calls.open(outgoing.flow.local[0], line, call_id)
        fields.append((CALL_HEADER, call.id))
        try:
            media = session_variables.offered(self._settings.codecs)
            connection = session_variables.outbound(call.id, outgoing.dialog, aai, media)
            await call.load(app, connection)  # Ring nobody for a broken app.
            async with asyncio.timeout(timeout):
                session = await outgoing.invite(call.stream.port)
        except BaseException:
            call.caller_left("unanswered")
            raise
        line.connect(session)
        line.confirm(session)
        call.start()
        self._tasks.spawn(_see_out(line, session))
        return call

    def _on_invite(self, incoming: Incoming) -> None:
        if self._backlog.sheds(incoming.flow.waited(), self.endpoint.loop.time()):
            self._calls.refused += 1
            raise Refusal(503, "calls are coming faster than they can be set up", ("Retry-After", "5"))
        self._tasks.spawn(InboundCall(self.endpoint, incoming, self._apps, self._template).run(self._calls))

    async def _follow(self, name: str, trunk: Trunk) -> None:
        while True:
            await asyncio.sleep(RESOLVE_SECONDS)
            await self._resolve(name, trunk)

    async def _resolve(self, name: str, trunk: Trunk) -> None:
        """A trunk's calls are let in by its addresses."""
        try:
            async with asyncio.timeout(5):
                found = await self.endpoint.network.resolve(Uri.parse(trunk.proxy or trunk.uri))
            self.endpoint.access.trunk_hosts[name] = {host for host, _ in found}
        except OSError as error:
            log.warning("trunk %s: cannot find its address: %r", name, error)


async def _see_out(line: SipLine, session: Session) -> None:
    try:
        await asyncio.shield(session.ended)
    finally:
        session.hang_up()
        line.left(session)


def _check(settings: SipSettings) -> None:
    if not (addresses := [*settings.listen, *settings.tls.listen]):
        raise ValueError("sip.listen is empty")
    for address in addresses if not (settings.peers or settings.users or settings.trunks) else ():
        if not re.fullmatch(r"localhost|::1|127(\.\d+){3}", split_host(address)[0]):
            raise ValueError(
                f"SIP on {address} would take calls from anyone: set sip.peers (addresses), "
                "sip.users (passwords) or sip.trunks in the configuration"
            )
    if settings.fallback.destination:
        try:
            fallback_uri(settings.fallback.destination)
        except Event as error:
            raise ValueError(f"sip.fallback.destination: {error}") from None
