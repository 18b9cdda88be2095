"""A received request, and the way to answer it (RFC 3261 sections 8.2.6 and 18.2)."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property

from vxml_engine.sip.access import Refusal
from vxml_engine.sip.dialog import new_tag
from vxml_engine.sip.flow import Flow, is_private
from vxml_engine.sip.headers import quoted
from vxml_engine.sip.message import Body, Fields, Request, Response
from vxml_engine.sip.transaction import ServerTransaction

_ECHOED = (("From", "from"), ("Call-ID", "call-id"), ("CSeq", "cseq"))
_SOURCE = re.compile(r";\s*+(?:rport|received)\b[^;]*", re.I)


class Incoming:
    """Until it is given a transaction it is answered statelessly, so a refused flood takes no memory."""

    def __init__(self, request: Request, flow: Flow, send: Callable[[bytes, Flow], None]) -> None:
        self.request = request
        self.tag = new_tag()
        self.transaction: ServerTransaction | None = None
        self._source = flow.remote
        self._send = send
        via = request.via
        behind_nat = via.host != flow.remote[0] and is_private(via.host)
        self._symmetric = "rport" in via.parameters or behind_nat  # RFC 3581.
        self.flow = flow if self._symmetric else flow.toward(via.port or 5060)

    def respond(self, status: int, fields: Fields = (), body: Body | None = None) -> None:
        request = self.request
        own = [("Via", via) for via in self._vias]
        if 100 < status < 300:
            own += (("Record-Route", route) for route in request.headers.get("record-route", ()))
        own += ((name, request.get(key)) for name, key in _ECHOED if key in request.headers)
        if to := request.get("to"):
            tagged = status == 100 or (";tag=" in to if request.fault else request.recipient.tag)
            own.append(("To", to if tagged else f"{to};tag={self.tag}"))
        response = Response(status, "", [*own, *fields], body)
        if self.transaction:
            self.transaction.respond(response, request.method == "INVITE")
        else:
            self._send(bytes(response), self.flow)

    def refuse(self, refusal: Refusal) -> None:
        text = " ".join(refusal.warning.split())[:200]
        warning = [("Warning", f"399 vxml {quoted(text)}")] if text else []
        self.respond(refusal.status, [*refusal.fields, *warning])

    @cached_property
    def _vias(self) -> list[str]:
        top, *others = self.request.items("via")
        host, port = self._source
        if self._symmetric or self.request.via.host != host:
            top = _SOURCE.sub("", top) + f";received={host}" + f";rport={port}" * self._symmetric
        return [top, *others]
