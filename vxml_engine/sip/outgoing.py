"""The INVITE that starts a call, as we send it (RFC 3261 sections 9.1 and 13.2)."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from vxml_engine.media.parameters import RtpParameters
from vxml_engine.sip import sdp
from vxml_engine.sip.dialog import Dialog
from vxml_engine.sip.digest import Credentials
from vxml_engine.sip.endpoint import CAPABILITIES, MAX_CHALLENGES, Endpoint
from vxml_engine.sip.flow import Flow, Path
from vxml_engine.sip.message import Response
from vxml_engine.sip.offer_answer import OfferAnswer
from vxml_engine.sip.session import Session
from vxml_engine.sip.transaction import ClientTransaction, State
from vxml_engine.sip.uri import Uri


class Refused(OSError):
    """The call was not answered. A redirection is one of these too: we never follow it."""

    def __init__(self, response: Response | None, cause: str = "no response came") -> None:
        self.status = response.status if response else None
        if response:
            warning = response.get("warning").partition('"')[2].rstrip('"')
            cause = f"{response.status} {response.phrase}" + (warning and f": {warning}")
        super().__init__(cause)


@dataclass(frozen=True, slots=True)
class Destination:
    uri: Uri
    proxy: str | None = None
    caller: str | None = None
    """The URI for From; by default, our own address."""
    credentials: Credentials | None = None
    srtp: bool = False
    fields: list[tuple[str, str]] = field(default_factory=list)

    @property
    def first_hop(self) -> Uri:
        return Uri.parse(self.proxy) if self.proxy else self.uri


class OutgoingCall:
    def __init__(self, endpoint: Endpoint, destination: Destination, flow: Flow) -> None:
        self.on_media: Callable[[RtpParameters | None], None] = lambda parameters: None
        """Told of early media too. The session inherits it."""
        self.flow = flow
        self._endpoint = endpoint
        self._destination = destination
        uri, settings = destination.uri, endpoint.settings
        self._contact = endpoint.contact(flow, "vxml", uri.scheme)
        caller = destination.caller or str(Uri("sip", "vxml", endpoint.host(flow)))
        self.dialog = Dialog.outside(
            caller, str(Uri(uri.scheme, uri.user, uri.host)), str(uri), destination.proxy
        )
        srtp = destination.srtp or settings.srtp == "required"
        self._media = OfferAnswer(settings.codecs, ipv6=":" in flow.local[0], require_srtp=srtp)
        self._authorization: dict[str, str] = {}
        self._branches: dict[str, Dialog] = {}
        self._cancelled = False
        self._transaction: ClientTransaction | None = None
        self._outcome: asyncio.Future[Session] = endpoint.loop.create_future()

    @classmethod
    async def to(cls, endpoint: Endpoint, destination: Destination) -> OutgoingCall:
        """Find the way there, which tells on which of our addresses RTP must be opened."""
        return cls(endpoint, destination, await endpoint.network.connect(destination.first_hop))

    async def invite(self, port: int) -> Session:
        """Raises Refused. Cancelling this sends CANCEL, and BYE if the answer crosses it."""
        self._media.address = self._endpoint.host(self.flow), port
        self._offer = self._media.describe()
        if not self._outcome.done():
            self._send()
        self.flow.users += 1
        try:
            return await self._outcome
        except asyncio.CancelledError:
            self.abandon()
            raise
        finally:
            self.flow.users -= 1

    def abandon(self) -> None:
        """Have `invite` give up or never begin, or hang up if the answer has just come."""
        if not self._outcome.done():
            self._outcome.set_exception(Refused(None, "the call was abandoned"))
        if not self._outcome.cancelled() and not self._outcome.exception():
            self._outcome.result().hang_up()
        self._cancel()

    def _send(self) -> None:
        fields = [self._contact, *CAPABILITIES, *self._destination.fields, *self._authorization.items()]
        request = self.dialog.request("INVITE", self._endpoint.via(self.flow), fields, self._offer)
        self._transaction = self._endpoint.begin(request, self.flow, self._receive)

    def _cancel(self) -> None:
        transaction = self._transaction
        # Not before a 1xx has come.
        if transaction and transaction.state is State.PROCEEDING and not self._cancelled:
            self._cancelled = True
            self._endpoint.begin(
                transaction.companion("CANCEL", self.dialog.remote), self.flow, lambda _: None
            )
            transaction.expect_end()

    def _receive(self, response: Response | None) -> None:
        if response and 200 <= response.status < 300:
            self._answered(response)
        elif self._outcome.done():
            self._cancel()
        elif response and response.status < 200:
            with suppress(ValueError):
                if answer := response.content(sdp.MEDIA_TYPE):
                    self._media.receive_answer(answer)
                    self.on_media(self._media.parameters)
        elif response and self._can_authorize(response):
            self._send()
        else:
            self._outcome.set_exception(Refused(response))

    def _can_authorize(self, response: Response) -> bool:
        credentials = self._destination.credentials
        if not (credentials and self._transaction) or self.dialog.local_cseq > MAX_CHALLENGES:
            return False
        return credentials.answer(self._transaction.request, response, self._authorization)

    def _answered(self, response: Response) -> None:
        """Every 2xx gets an ACK. The first is the call; any other branch of a fork is hung up."""
        endpoint, tag = self._endpoint, response.recipient.tag
        repeated = tag in self._branches
        dialog = self._branches.setdefault(tag, self.dialog.established(response))
        endpoint.tasks.spawn(self._acknowledge(dialog, response))
        if repeated:
            return None
        credentials = self._destination.credentials
        session = Session(endpoint, dialog, self._path(), self._media, self._contact, response, credentials)
        if self._outcome.done():
            return session.hang_up()
        try:
            if answer := response.content(sdp.MEDIA_TYPE):
                self._media.receive_answer(answer)
            if not self._media.parameters:
                raise ValueError("it has no audio")
        except ValueError as error:
            session.hang_up(ending="bad-answer")
            return self._outcome.set_exception(Refused(Response(488, f"The answer is unusable: {error}")))
        session.on_media = self.on_media
        self.on_media(self._media.parameters)
        return self._outcome.set_result(session)

    async def _acknowledge(self, dialog: Dialog, response: Response) -> None:
        endpoint, path = self._endpoint, self._path()
        path.release()
        with suppress(OSError, ValueError):  # The peer then ends the call for want of it.
            flow = await path.to(dialog.next_hop(), endpoint.network)
            ack = dialog.request(
                "ACK", endpoint.via(flow), self._authorization.items(), cseq=response.cseq.number
            )
            endpoint.send(bytes(ack), flow)

    def _path(self) -> Path:
        return Path(self.flow, self._destination.first_hop.host)
