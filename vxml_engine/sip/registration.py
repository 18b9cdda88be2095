"""Registration with a provider or a PBX (RFC 3261 section 10.2), kept alive."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace

from vxml_engine.sip.connection import PING
from vxml_engine.sip.dialog import Dialog
from vxml_engine.sip.endpoint import ALLOW, Endpoint
from vxml_engine.sip.flow import Flow
from vxml_engine.sip.headers import Address, number
from vxml_engine.sip.message import Response
from vxml_engine.sip.outgoing import Refused
from vxml_engine.sip.settings import Trunk
from vxml_engine.sip.transaction import TIMEOUT
from vxml_engine.sip.uri import Uri, escape

log = logging.getLogger("vxml.sip")

KEEP_ALIVE_SECONDS = 20.0
"""Under the 30 s for which the least patient NATs keep a UDP mapping."""
RETRY_SECONDS = (2.0, 120.0)


class Registration:
    def __init__(self, endpoint: Endpoint, name: str, trunk: Trunk) -> None:
        self.registered = False
        self._endpoint = endpoint
        self._name = name
        self._trunk = trunk
        self._expires = trunk.expires
        self._user = escape(trunk.username or "")
        registrar = replace(Uri.parse(trunk.uri), user="")
        identity = str(Uri(registrar.scheme, self._user, registrar.host))
        self._dialog = Dialog.outside(identity, identity, str(registrar), trunk.proxy)

    async def keep(self) -> None:
        """Run until cancelled."""
        pause, longest = RETRY_SECONDS
        while True:
            try:
                flow, granted = await self._register(self._expires)
            except OSError as error:
                self.registered = False
                log.warning("trunk %s: cannot register: %s; trying again in %.0f s", self._name, error, pause)
                await asyncio.sleep(pause)
                pause = min(2 * pause, longest)
                continue
            if not self.registered:
                log.info("trunk %s: registered", self._name)
            self.registered, pause = True, RETRY_SECONDS[0]
            await self._keep_open(flow, max(granted / 2, granted - TIMEOUT, 1))

    async def remove(self) -> None:
        if self.registered:
            self.registered = False
            with suppress(OSError):
                await self._register(0)

    async def _register(self, expires: int) -> tuple[Flow, int]:
        endpoint = self._endpoint
        flow = await endpoint.network.connect(self._dialog.next_hop())
        contact = endpoint.contact(flow, self._user)
        fields = [contact, ("Expires", str(expires)), ALLOW]
        response = await endpoint.request(
            self._dialog, flow, "REGISTER", fields, None, self._trunk.credentials
        )
        if response and response.status == 423 and (least := number(response.get("min-expires"))):
            self._expires = max(least, self._expires)
        if not response or response.status >= 300:
            raise Refused(response)
        return flow, min(_granted(response, contact[1].strip("<>")), default=expires)

    async def _keep_open(self, flow: Flow, seconds: float) -> None:
        """Return early if the connection breaks, as calls cannot reach us until we register anew."""
        flow.users += 1
        try:
            while seconds > 0 and not flow.closed:
                await asyncio.sleep(min(seconds, KEEP_ALIVE_SECONDS))
                seconds -= KEEP_ALIVE_SECONDS
                flow.send(PING)
        finally:
            flow.users -= 1


def _granted(response: Response, ours: str) -> list[int]:
    """Our binding's lifetime. If a NAT's rewriting hides which is ours, that of every binding."""
    contacts = []
    for item in response.items("contact"):
        with suppress(ValueError):
            contacts.append(Address.parse(item))
    contacts = [each for each in contacts if each.uri == ours] or contacts
    times = [number(each.parameters.get("expires", "")) for each in contacts]
    return list(filter(None, times)) or list(filter(None, [number(response.get("expires"))]))
