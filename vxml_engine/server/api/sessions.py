"""The WebSockets: a call in text, a call from a browser, and the trace of one's own SIP call."""

from __future__ import annotations

import asyncio
from contextlib import closing, suppress

from aiohttp import web

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Connection
from vxml_engine.server.api import schemas
from vxml_engine.server.api.errors import Refusal
from vxml_engine.server.api.routes import BODY_SECONDS, Ask, Routes
from vxml_engine.server.api.tester import TICKET_HEADER, Tester
from vxml_engine.server.browser_line import BrowserLine
from vxml_engine.server.text_call import TextCall
from vxml_engine.simulator.actions import parse_action
from vxml_engine.sip.uri import escape

TICKET_SECONDS = 60.0

routes = Routes()


class Offered(schemas.Request):
    offer: str


@routes.add("GET", "/api/apps/{app}/chat", "admin", status=101)
async def chat(ask: Ask, app: str, query: schemas.SessionQuery) -> web.WebSocketResponse:
    """Call an app in text, over a WebSocket.

    Each message is a line of `vxml sim`, and the replies are the objects of `vxml sim --json`.
    """
    ask.app(app)
    tester = Tester()
    async with tester.talking(ask.request):
        call = TextCall(ask.server.calls, lambda waiting: tester.send({"event": "listen", "for": waiting}))
        await ask.server.calls.admit(call)
        tester.follow(call)
        reading = asyncio.create_task(_read_actions(tester, call))
        try:
            with suppress(Event):  # The trace says why the app cannot start.
                await call.load(ask.app(app), _connection("text", app, query))
                await reading
        finally:
            reading.cancel()
            call.caller_left()
    return tester.socket


@routes.add("GET", "/api/apps/{app}/phone", "admin", status=101)
async def phone(ask: Ask, app: str, query: schemas.SessionQuery) -> web.WebSocketResponse:
    """Call an app by WebRTC, signalling over a WebSocket.

    Send `{"offer": SDP}`. An `answer` event follows, and then the call's trace. Closing the socket hangs up.
    """
    ask.app(app)
    tester = Tester()
    async with tester.talking(ask.request):
        if (first := await asyncio.wait_for(anext(tester.lines(), None), BODY_SECONDS)) is None:
            return tester.socket
        offer = Offered.model_validate_json(first).offer
        with closing(BrowserLine(ask.server)) as line:
            answer = await line.answer(offer)
            tester.follow(line.call)
            tester.send({"event": "answer", "sdp": answer})
            line.start(ask.app(app), _connection("webrtc", app, query))
            async for _ in tester.lines():
                pass
    return tester.socket


@routes.add("GET", "/api/webrtc", "admin")
async def get_ice_servers(ask: Ask) -> schemas.IceServers:
    """Give the configuration for a browser's `RTCPeerConnection`."""
    await ask.server.gateway.service()  # A call is likely to follow.
    return schemas.IceServers(iceServers=ask.server.config.webrtc.ice_servers())


@routes.add("GET", "/api/trace", "admin", status=101)
async def trace(ask: Ask) -> web.WebSocketResponse:
    """Follow a SIP call that you are about to make to this node, over a WebSocket.

    The first message is a ticket. The one call whose INVITE bears it, within a minute, is sent unmasked.
    """
    tester, tickets = Tester(), ask.server.http.tickets
    async with tester.talking(ask.request):
        ticket = tickets.issue(tester)
        tester.send({"event": "ticket", "header": TICKET_HEADER, "value": ticket})
        expiry = asyncio.get_running_loop().call_later(
            TICKET_SECONDS, lambda: None if tester.call else tester.close()
        )
        try:
            async for _ in tester.lines():
                pass
        finally:
            expiry.cancel()
            tickets.waiting.pop(ticket, None)
    return tester.socket


async def _read_actions(tester: Tester, call: TextCall) -> None:
    async for line in tester.lines():
        try:
            call.act(parse_action(line))
        except ValueError as error:
            tester.refuse(Refusal(400, str(error)))
    call.caller_left()


def _connection(protocol: str, app: str, query: schemas.SessionQuery) -> Connection:
    caller = f"tel:{query.caller}" if query.caller else "sip:anonymous@anonymous.invalid"
    return Connection(f"sip:{escape(app)}@localhost", caller, protocol)
