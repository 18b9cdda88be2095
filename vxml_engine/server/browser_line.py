"""The Line of a call from a browser: a leg in the WebRTC worker, relaying to the call's stream."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any

from vxml_engine.interpreter.channel import Connection, Transfer, TransferOutcome
from vxml_engine.interpreter.destinations import permitted
from vxml_engine.interpreter.settings import App
from vxml_engine.server.call import Call
from vxml_engine.server.settings import Config
from vxml_engine.server.telephony.destinations import to_uri
from vxml_engine.server.telephony.transfer import Transferring
from vxml_engine.webrtc.gateway import BrowserLeg, Gateway
from vxml_engine.webrtc.settings import WebRtcSettings
from vxml_engine.workers.remote import Remote

if TYPE_CHECKING:
    from vxml_engine.server.server import Server

CONNECT_SECONDS = 20.0
NO_MEDIA = "no-media"


def is_local_only(config: Config) -> bool:
    """Whether nothing in the configuration expects a browser on another machine."""
    return config.http.on_loopback and not config.http.origins and config.webrtc == WebRtcSettings()


class BrowserLine:
    call: Call

    def __init__(self, server: Server) -> None:
        self._server = server
        self._leg: Remote | None = None
        self._starting: asyncio.Task[None] | None = None

    async def answer(self, offer: str) -> str:
        """Begin the call, or raise `Full`, or the Event for an offer that is of no use."""
        gateway = await self._server.gateway.service()
        self.call = call = await self._server.calls.open("127.0.0.1", self)
        self._leg = gateway.open(Gateway.open, self)
        self._leg.on_close = lambda: call.caller_left("worker_lost")
        local = is_local_only(self._server.config)
        answer, self._parameters = await self._leg.call(BrowserLeg.answer, offer, call.stream.port, local)
        return answer

    def start(self, app: App, connection: Connection) -> None:
        """Load the app while the browser connects. It is heard once both are done."""
        self._starting = asyncio.create_task(self._start(app, connection))

    def close(self) -> None:
        if self._leg:
            self.call.caller_left()
            self.hang_up({})

    def hang_up(self, values: dict[str, Any]) -> None:
        if self._starting:
            self._starting.cancel()
        if self._leg:
            self._leg.close()

    async def transfer(self, request: Transfer) -> TransferOutcome:
        endpoint = self._server.telephony.endpoint
        dest = permitted(request.dest, self.call.app.allow_transfers if self.call.app else ())
        uri = to_uri(dest, endpoint.settings.transfer_parameters)
        return await Transferring(endpoint, self.call, None, uri, request).run()

    # What the WebRTC worker calls.

    def pressed(self, keys: str) -> None:
        for key in keys:
            self.call.stream.press(key)

    def left(self) -> None:
        self.close()

    async def _start(self, app: App, connection: Connection) -> None:
        assert self._leg
        connecting = asyncio.wait_for(self._leg.call(BrowserLeg.connect), CONNECT_SECONDS)
        not_loaded, not_connected = await asyncio.gather(
            self.call.load(app, connection), connecting, return_exceptions=True
        )
        if not_connected:
            self.call.end(NO_MEDIA)
            return
        self.call.stream.configure(self._parameters)
        if not_loaded:
            self.call.fail()
        else:
            self.call.start()
