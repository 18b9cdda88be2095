"""Dialogs (RFC 3261 section 12): the state that two user agents share, and the requests made from it."""

from __future__ import annotations

import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from vxml_engine.sip.headers import Address
from vxml_engine.sip.message import Body, Fields, Message, Request, Response
from vxml_engine.sip.uri import Uri

DialogId = tuple[str, str, str]
"""The Call-ID, our tag and the peer's."""


def new_tag() -> str:
    return secrets.token_hex(8)


@dataclass(slots=True)
class Dialog:
    """Without a remote tag, it makes the requests that come before or outside a dialog."""

    call_id: str
    local: str
    """The From header of our requests, less its tag."""
    local_tag: str
    remote: str
    """Their To header."""
    target: str
    routes: list[str] = field(default_factory=list)
    remote_tag: str = ""
    local_cseq: int = 0
    remote_cseq: int = -1

    @classmethod
    def outside(cls, local: str, remote: str, target: str, proxy: str | None = None) -> Dialog:
        routes = (
            [f"<{proxy}>" if Uri.parse(proxy).parameter("lr") is not None else f"<{proxy};lr>"]
            if proxy
            else []
        )
        return cls(secrets.token_hex(16), f"<{local}>", new_tag(), f"<{remote}>", target, routes)

    @classmethod
    def answering(cls, request: Request, tag: str) -> Dialog:
        """Section 12.1.1. Raises ValueError where no request could ever be sent back."""
        routes = request.items("record-route")
        dialog = cls(request.call_id, request.get("to"), tag, request.get("from"), request.sender.uri, routes)
        dialog.remote_tag, dialog.remote_cseq = request.sender.tag, request.cseq.number
        dialog.refresh_target(request)
        dialog.next_hop()
        return dialog

    def established(self, response: Response) -> Dialog:
        """Section 12.1.2. Each branch of a forked INVITE has a dialog of its own."""
        routes = response.items("record-route")[::-1]
        dialog = Dialog(self.call_id, self.local, self.local_tag, response.get("to"), self.target, routes)
        dialog.remote_tag, dialog.local_cseq = response.recipient.tag, response.cseq.number
        dialog.refresh_target(response)
        return dialog

    @property
    def id(self) -> DialogId:
        return self.call_id, self.local_tag, self.remote_tag

    def refresh_target(self, message: Message) -> None:
        with suppress(ValueError, IndexError):
            self.target = str(Uri.parse(Address.parse(message.items("contact")[0]).uri)).partition("?")[0]

    def in_order(self, request: Request) -> bool:
        """Section 12.2.2."""
        if request.cseq.number <= self.remote_cseq:
            return False
        self.remote_cseq = request.cseq.number
        return True

    def next_hop(self) -> Uri:
        return Uri.parse(Address.parse(self.routes[0]).uri if self.routes else self.target)

    def request(
        self, method: str, via: str, fields: Fields = (), body: Body | None = None, cseq: int | None = None
    ) -> Request:
        """Section 12.2.1.1. An ACK gives the `cseq` of its INVITE."""
        if cseq is None:
            cseq = self.local_cseq = self.local_cseq + 1
        target, routes = self.target, self.routes
        if routes and (hop := self.next_hop()).parameter("lr") is None:  # A strict router.
            target, routes = str(hop), [*routes[1:], f"<{target}>"]
        own = [
            ("Via", via),
            ("Max-Forwards", "70"),
            *(("Route", route) for route in routes),
            ("From", f"{self.local};tag={self.local_tag}"),
            ("To", self.remote),
            ("Call-ID", self.call_id),
            ("CSeq", f"{cseq} {method}"),
        ]
        return Request(method, target, [*own, *fields], body)
