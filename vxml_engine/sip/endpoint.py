"""The user agent's core (RFC 3261 section 8): it matches messages to transactions, and requests to calls."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from ipaddress import ip_address

from vxml_engine.sip import sdp
from vxml_engine.sip.access import Access, Refusal
from vxml_engine.sip.dialog import Dialog, DialogId, new_tag
from vxml_engine.sip.digest import Credentials
from vxml_engine.sip.flow import Flow, Network
from vxml_engine.sip.incoming import Incoming
from vxml_engine.sip.message import Body, Fields, Request, Response, parse
from vxml_engine.sip.session_timer import MIN_SE, too_brief
from vxml_engine.sip.settings import SipSettings
from vxml_engine.sip.tasks import Tasks
from vxml_engine.sip.trace import trace
from vxml_engine.sip.transaction import ClientTransaction, ServerTransaction
from vxml_engine.sip.uri import join_host

log = logging.getLogger("vxml.sip")

# REFER is not among them: a far end that could make us dial would get round the rules for transfers.
METHODS = ("INVITE", "ACK", "CANCEL", "BYE", "OPTIONS", "INFO", "UPDATE", "NOTIFY")
ALLOW = ("Allow", ", ".join(METHODS))
CAPABILITIES = (ALLOW, ("Supported", "timer"))
MAX_CHALLENGES = 3
CALL_HEADER = "X-Vxml-Call"
"""Holds the name that a call has in our logs and records."""

Handler = Callable[[Incoming], None]
"""Answers a request, now or later, or raises a Refusal."""


class Endpoint:
    def __init__(self, settings: SipSettings, network: Network, on_invite: Handler | None = None) -> None:
        self.settings = settings
        self.network = network
        self.loop = asyncio.get_running_loop()
        self.access = Access(settings, self.loop.time)
        self.dialogs: dict[DialogId, Handler] = {}
        self.tasks = Tasks()
        self.draining = False
        """New calls get 503, and so does OPTIONS, by which a load balancer learns of it."""
        self.clients: dict[tuple[str, str], ClientTransaction] = {}
        self.servers: dict[tuple[object, ...], ServerTransaction] = {}
        self._on_invite = on_invite

    async def open(self) -> None:
        await self.network.open(self._receive, self.access.admits)

    async def close(self, grace: float = 1.5) -> None:
        """Requests under way, such as BYEs, get `grace` seconds to be answered."""
        await self.tasks.wait(grace)
        await self.tasks.cancel()
        for transaction in [*self.clients.values(), *self.servers.values()]:
            transaction.terminate()
        await self.network.close()

    def host(self, flow: Flow) -> str:
        """Our address as this peer must be told it."""
        if public := self.settings.advertise:
            peer = ip_address(flow.remote[0])
            if peer.version == public.version and not any(
                peer in each for each in self.settings.local_networks
            ):
                return str(public)
        return flow.local[0]

    def contact(self, flow: Flow, user: str = "", scheme: str = "sip") -> tuple[str, str]:
        transport = f";transport={flow.transport.lower()}" if flow.reliable and scheme == "sip" else ""
        return (
            "Contact",
            f"<{scheme}:{user and user + '@'}{join_host(self.host(flow), flow.local[1])}{transport}>",
        )

    def via(self, flow: Flow) -> str:
        sent_by = join_host(self.host(flow), flow.local[1])
        return f"SIP/2.0/{flow.transport} {sent_by};branch=z9hG4bK{new_tag()};rport"

    def send(self, data: bytes, flow: Flow) -> None:
        if self.settings.trace:
            trace("to", data, flow)
        flow.send(data)

    def begin(
        self, request: Request, flow: Flow, deliver: Callable[[Response | None], None]
    ) -> ClientTransaction:
        key = request.via.branch, request.method
        forget = partial(self.clients.pop, key, None)
        transaction = ClientTransaction(
            partial(self.send, flow=flow), flow.reliable, self.loop.call_later, forget
        )
        transaction.start(request, deliver)
        self.clients[key] = transaction
        return transaction

    async def request(
        self,
        dialog: Dialog,
        flow: Flow,
        method: str,
        fields: Fields = (),
        body: Body | None = None,
        credentials: Credentials | None = None,
    ) -> Response | None:
        """The final response after any challenges, or None if none came. A re-INVITE gets its ACK."""
        authorization: dict[str, str] = {}
        for _ in range(1 + MAX_CHALLENGES):
            request = dialog.request(method, self.via(flow), [*fields, *authorization.items()], body)
            response = await self._exchange(request, dialog, flow)
            if not (response and credentials and credentials.answer(request, response, authorization)):
                break
        return response

    async def _exchange(self, request: Request, dialog: Dialog, flow: Flow) -> Response | None:
        final: asyncio.Future[Response | None] = self.loop.create_future()

        def deliver(response: Response | None) -> None:
            if response and response.status < 200:
                if request.method == "INVITE":
                    transaction.expect_end()
                return
            if response and response.status < 300 and request.method == "INVITE":
                self.send(bytes(dialog.request("ACK", self.via(flow), cseq=request.cseq.number)), flow)
            if not final.done():
                final.set_result(response)

        transaction = self.begin(request, flow, deliver)
        return await final

    def _receive(self, data: bytes, flow: Flow) -> None:
        if self.settings.trace and data.strip():
            trace("from", data, flow)
        try:
            message = parse(data)
        except ValueError:
            return
        if isinstance(message, Response):
            if not message.fault and (client := self.clients.get((message.via.branch, message.cseq.method))):
                client.receive(message)
            return
        incoming = Incoming(message, flow, self.send)
        try:
            self._dispatch(incoming)
        except Refusal as refusal:
            if message.method != "ACK":
                incoming.refuse(refusal)
        except Exception:
            log.exception("internal error on a %s request", message.method)
            incoming.respond(500)

    def _dispatch(self, incoming: Incoming) -> None:
        request = incoming.request
        if request.fault:
            raise Refusal(400, request.fault)
        known = self.servers.get(_key(request))
        dialog = self.dialogs.get((request.call_id, request.recipient.tag, request.sender.tag))
        match request.method:
            case "ACK" if dialog:
                dialog(incoming)
                if known:
                    known.acknowledged()
            case "ACK" if known:
                known.acknowledged()
            case "CANCEL" if known:  # Section 9.2.
                incoming.respond(200)
                if known.on_cancel:
                    known.on_cancel()
            case "ACK" | "CANCEL":
                raise Refusal(481)
            case _ if known:
                known.repeated()
            case _:
                _inspect(request)
                (dialog or self._outside_dialog)(incoming)

    def _outside_dialog(self, incoming: Incoming) -> None:
        request, host = incoming.request, incoming.flow.remote[0]
        if request.recipient.tag or request.method not in ("INVITE", "OPTIONS"):
            raise Refusal(481)
        if request.method == "INVITE" or not self.access.admits(host):
            self.access.check(request, host)
        if self.draining:
            raise Refusal(503, "the server is stopping", ("Retry-After", "5"))
        if request.method == "OPTIONS":
            return incoming.respond(200, [*CAPABILITIES, ("Accept", sdp.MEDIA_TYPE)])
        if not self._on_invite:
            raise Refusal(486)
        return self._on_invite(incoming)

    def adopt(self, incoming: Incoming) -> ServerTransaction:
        """Give a request its transaction, once it has earned one."""
        key, flow = _key(incoming.request), incoming.flow
        forget = partial(self.servers.pop, key, None)
        transaction = ServerTransaction(
            partial(self.send, flow=flow), flow.reliable, self.loop.call_later, forget
        )
        self.servers[key] = incoming.transaction = transaction
        return transaction


def _key(request: Request) -> tuple[object, ...]:
    """Section 17.2.3. The Call-ID and CSeq serve the peers whose branches are absent or not unique."""
    method = "INVITE" if request.method in ("ACK", "CANCEL") else request.method
    return request.via.branch, request.via.host, request.call_id, request.cseq.number, method


def _inspect(request: Request) -> None:
    """Section 8.2, in its order."""
    if request.method not in METHODS:
        raise Refusal(405, "", ALLOW)
    try:
        _ = request.uri
    except ValueError:
        known = request.target.lower().startswith(("sip:", "sips:", "tel:"))
        raise Refusal(400 if known else 416, "the Request-URI is not a sip:, sips: or tel: URI") from None
    if unsupported := request.tokens("require") - {"timer"}:
        raise Refusal(420, "", ("Unsupported", ", ".join(sorted(unsupported))))
    if request.method in ("INVITE", "UPDATE"):
        if request.body and not request.get("content-type").lower().startswith(
            (sdp.MEDIA_TYPE, "multipart/")
        ):
            raise Refusal(415, "", ("Accept", f"{sdp.MEDIA_TYPE}, multipart/mixed"))
        if too_brief(request):
            raise Refusal(422, "", ("Min-SE", str(MIN_SE)))
