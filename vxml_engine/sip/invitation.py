"""The INVITE that starts a call, as we receive it (RFC 3261 section 13.3)."""

from __future__ import annotations

from collections.abc import Callable

from vxml_engine.sip import sdp
from vxml_engine.sip.access import Refusal
from vxml_engine.sip.dialog import Dialog
from vxml_engine.sip.endpoint import Endpoint
from vxml_engine.sip.flow import Path
from vxml_engine.sip.incoming import Incoming
from vxml_engine.sip.offer_answer import OfferAnswer
from vxml_engine.sip.session import Session

RINGING_AFTER = 1.0
"""A caller who waits for a slow app hears ringing instead of silence."""


class Invitation:
    """Making one raises the Refusal of an INVITE that cannot become a call, or else sends 100 Trying."""

    def __init__(self, endpoint: Endpoint, incoming: Incoming) -> None:
        self.incoming = incoming
        self.request = request = incoming.request
        self.flow = incoming.flow
        self.on_cancel: Callable[[], object] = lambda: None
        self.cancelled = False
        self._endpoint = endpoint
        settings = endpoint.settings
        self.media = OfferAnswer(
            settings.codecs, ipv6=":" in self.flow.local[0], require_srtp=settings.srtp == "required"
        )
        try:
            self._dialog = Dialog.answering(request, incoming.tag)
        except ValueError:
            raise Refusal(400, "Contact or Record-Route is malformed") from None
        try:
            if offer := request.content(sdp.MEDIA_TYPE):
                self.media.receive_offer(offer)
        except ValueError as error:
            raise Refusal(488, str(error)) from None
        transaction = endpoint.adopt(incoming)
        transaction.on_cancel = self._cancelled
        transaction.on_settled = endpoint.access.count_pending(self.flow.remote[0])
        incoming.respond(100)
        self._ringing = endpoint.loop.call_later(RINGING_AFTER, self._ring)

    def refuse(self, refusal: Refusal) -> None:
        """Does nothing if the INVITE has had its final response."""
        self._ringing.cancel()
        self.incoming.refuse(refusal)

    def session(self, port: int) -> Session:
        """The call, with RTP at this port of ours. Set its callbacks, then have it `accept` `incoming`."""
        endpoint, flow = self._endpoint, self.flow
        self._ringing.cancel()
        self.media.address = endpoint.host(flow), port
        secure = self.request.uri.scheme == "sips" and flow.transport == "TLS"
        contact = endpoint.contact(flow, scheme="sips" if secure else "sip")
        return Session(
            endpoint, self._dialog, Path(flow, self.request.via.host), self.media, contact, self.request
        )

    def _ring(self) -> None:
        self.incoming.respond(180, [self._endpoint.contact(self.flow)])

    def _cancelled(self) -> None:
        self.cancelled = True
        self.refuse(Refusal(487))
        self.on_cancel()
