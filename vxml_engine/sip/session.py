"""A call from its 2xx to its BYE (RFC 3261 sections 13.3.1.4, 14 and 15; RFC 3311's UPDATE)."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Callable, Coroutine
from typing import Any, Literal

from vxml_engine.media.parameters import RtpParameters
from vxml_engine.sip import info, sdp
from vxml_engine.sip.access import Rate, Refusal
from vxml_engine.sip.dialog import Dialog
from vxml_engine.sip.digest import Credentials
from vxml_engine.sip.endpoint import CAPABILITIES, Endpoint
from vxml_engine.sip.flow import Path
from vxml_engine.sip.incoming import Incoming
from vxml_engine.sip.message import Body, Fields, Message, Request, Response
from vxml_engine.sip.offer_answer import OfferAnswer
from vxml_engine.sip.session_timer import SessionTimer
from vxml_engine.sip.transaction import TIMEOUT

REQUESTS_PER_SECOND = 50

Ending = Literal["hangup", "local", "no-ack", "session-expired", "bad-answer", "no-media", "fallback"]
"""`hangup` is the peer's BYE, and `local` is ours."""


class Session:
    def __init__(
        self,
        endpoint: Endpoint,
        dialog: Dialog,
        path: Path,
        media: OfferAnswer,
        contact: tuple[str, str],
        first: Message,
        credentials: Credentials | None = None,
    ) -> None:
        self.dialog = dialog
        self.media = media
        self.first = first
        """The peer's INVITE, or its 2xx."""
        self.outgoing = isinstance(first, Response)
        self.on_media: Callable[[RtpParameters | None], None] = lambda parameters: None
        self.on_key: Callable[[str], None] = lambda key: None
        self.on_notify: Callable[[Request], None] | None = None
        """Set by a REFER, which is told of each NOTIFY, and of the BYE that may come in their place."""
        self.ready: asyncio.Future[None] = endpoint.loop.create_future()
        """Done once an INVITE of the peer's has been acknowledged, and there is a stream."""
        self.ended: asyncio.Future[Ending] = endpoint.loop.create_future()
        self.bye: Request | None = None
        """The peer's."""
        self._endpoint = endpoint
        self._path = path
        self._own_fields = [contact, *CAPABILITIES]
        self._credentials = credentials
        self._rate = Rate(REQUESTS_PER_SECOND, endpoint.loop.time)
        self._timer = SessionTimer(endpoint.loop.call_later, self._start_refresh, self._expire)
        self._unacknowledged: Incoming | None = None
        self._acknowledged = asyncio.Event()
        self._acknowledged.set()
        self._offering = False
        self._before_bye: asyncio.Task[Any] | None = None
        endpoint.dialogs[dialog.id] = self._receive
        if isinstance(first, Response):
            self._timer.answered(first)

    def accept(self, incoming: Incoming, fields: Fields = ()) -> None:
        """Send the 2xx to an INVITE or UPDATE whose offer, if it has one, `media` has received."""
        request = incoming.request
        offered = request.content(sdp.MEDIA_TYPE) is not None
        body = self.media.describe() if offered or request.method == "INVITE" else None
        if request.method == "INVITE" and incoming.transaction:
            self._unacknowledged, self._offering = incoming, not offered
            self._acknowledged.clear()
            incoming.transaction.on_no_ack = self._never_acknowledged
        if offered:
            self.on_media(self.media.parameters)
        incoming.respond(200, [*self._own_fields, *self._timer.answer(request), *fields], body)

    async def request(self, method: str, fields: Fields = (), body: Body | None = None) -> Response | None:
        """The final response, or None if the peer cannot be reached."""
        try:
            flow = await self._path.to(self.dialog.next_hop(), self._endpoint.network)
        except (OSError, ValueError):
            return None
        if method in ("INVITE", "UPDATE", "REFER"):
            fields = [*self._own_fields, *fields]
        return await self._endpoint.request(self.dialog, flow, method, fields, body, self._credentials)

    def hang_up(self, body: Body | None = None, ending: Ending = "local") -> None:
        if self._end(ending):
            self._endpoint.tasks.spawn(self._send_bye(body, ending))

    def delay_bye(self, until: Coroutine[Any, Any, Any]) -> None:
        self._before_bye = self._endpoint.tasks.spawn(until)

    async def _send_bye(self, body: Body | None, ending: Ending) -> None:
        try:
            await self._acknowledged.wait()  # Section 15.
            if self._before_bye:
                await self._before_bye
            if not self.bye:
                await self.request(
                    "BYE", [("Reason", f'SIP;text="{ending}"')] if ending != "local" else [], body
                )
        finally:
            self._release()

    def _end(self, ending: Ending) -> bool:
        if self.ended.done():
            return False
        self._timer.stop()
        self.ended.set_result(ending)
        self.on_media, self.on_key = lambda parameters: None, lambda key: None
        return True

    def _release(self) -> None:
        self._path.release()
        dialogs, name = self._endpoint.dialogs, self.dialog.id
        if self.on_notify:  # A REFER's subscription outlives the call.
            self._endpoint.loop.call_later(TIMEOUT, dialogs.pop, name, None)
        else:
            dialogs.pop(name, None)

    def _receive(self, incoming: Incoming) -> None:
        request = incoming.request
        if request.method == "ACK":
            return self._on_ack(request)
        if request.method != "BYE":
            self._rate.check()
        if self.ended.done() and request.method not in ("BYE", "NOTIFY"):
            raise Refusal(481)
        self._endpoint.adopt(incoming)
        # A key or a NOTIFY whose first copy was lost comes after later requests, and must still count.
        if not self.dialog.in_order(request) and request.method in ("INVITE", "UPDATE"):
            raise Refusal(500, "CSeq is out of order")
        self._path.heard_on(incoming.flow)
        match request.method:
            case "BYE":
                self._on_bye(incoming)
            case "INVITE" | "UPDATE":
                self._on_change(incoming)
            case "INFO":
                self._on_info(incoming)
            case "NOTIFY" if self.on_notify:
                incoming.respond(200)
                self.on_notify(request)
            case "NOTIFY":
                raise Refusal(481, "there is no subscription")
            case _:
                incoming.respond(200, CAPABILITIES)
        return None

    def _on_bye(self, incoming: Incoming) -> None:
        incoming.respond(200)
        self._stop_waiting_for_ack()
        self.bye = incoming.request
        if self.on_notify:
            self.on_notify(self.bye)
        if self._end("hangup"):
            self._release()

    def _on_change(self, incoming: Incoming) -> None:
        request = incoming.request
        offer = request.content(sdp.MEDIA_TYPE)
        if self._offering and (offer or request.method == "INVITE"):
            raise Refusal(491)
        if offer:
            try:
                self.media.receive_offer(offer)
            except ValueError as error:
                raise Refusal(488, str(error)) from None
        if request.method == "INVITE":
            self._stop_waiting_for_ack()  # It shows that the peer has our last 2xx.
        self.dialog.refresh_target(request)
        self.accept(incoming)
        self._check_ready()

    def _on_info(self, incoming: Incoming) -> None:
        request = incoming.request
        if request.body and not any(map(request.content, info.MEDIA_TYPES)):
            raise Refusal(415, "", ("Accept", ", ".join(info.MEDIA_TYPES)))
        incoming.respond(200)
        if key := info.key_of(request):
            self.on_key(key)

    def _on_ack(self, ack: Request) -> None:
        if self._unacknowledged and ack.cseq.number == self._unacknowledged.request.cseq.number:
            self._stop_waiting_for_ack()
            if self._offering:
                self._offering = False
                self._take_answer(ack)
            self._check_ready()

    def _check_ready(self) -> None:
        if (
            self._acknowledged.is_set()
            and self.media.parameters
            and not (self.ready.done() or self.ended.done())
        ):
            self.ready.set_result(None)

    def _stop_waiting_for_ack(self) -> None:
        if self._unacknowledged and self._unacknowledged.transaction:
            self._unacknowledged.transaction.acknowledged()
        self._unacknowledged = None
        self._acknowledged.set()

    def _never_acknowledged(self) -> None:
        self._stop_waiting_for_ack()
        self.hang_up(ending="no-ack")

    def _take_answer(self, message: Message) -> None:
        try:
            # Some peers leave out an answer that would change nothing.
            if (answer := message.content(sdp.MEDIA_TYPE)) or not self.media.parameters:
                self.media.receive_answer(answer or b"")
        except ValueError:
            return self.hang_up(ending="bad-answer")
        return self.on_media(self.media.parameters)

    def _expire(self) -> None:
        self.hang_up(ending="session-expired")

    def _start_refresh(self) -> None:
        self.ended.add_done_callback(lambda _: task.cancel())
        task = self._endpoint.tasks.spawn(self._refresh())

    async def _refresh(self) -> None:
        while (response := await self._try_refresh()) and response.status == 491:
            await asyncio.sleep(random.uniform(0, 2) + 2.1 * self.outgoing)  # Section 14.1.
        if not response or response.status in (408, 481):
            self._expire()
        elif not self.ended.done():  # Any other refusal shows that the peer is there.
            self._timer.answered(response)

    async def _try_refresh(self) -> Response | None:
        if "update" in self.first.tokens("allow"):
            return await self.request("UPDATE", self._timer.fields())
        await self._acknowledged.wait()
        self._offering = True
        response = await self.request("INVITE", self._timer.fields(), self.media.describe_again())
        self._offering = False
        if response and response.status < 300:
            self.dialog.refresh_target(response)
            self._take_answer(response)
        return response
