"""The Line by which a call hangs up or transfers, over SIP."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import HANGUP, Transfer, TransferOutcome
from vxml_engine.interpreter.destinations import permitted
from vxml_engine.media.parameters import RtpParameters
from vxml_engine.server.telephony.destinations import to_uri
from vxml_engine.server.telephony.session_variables import agreed
from vxml_engine.server.telephony.transfer import Transferring
from vxml_engine.sip.endpoint import Endpoint
from vxml_engine.sip.message import Body, readable
from vxml_engine.sip.session import Session

if TYPE_CHECKING:
    from vxml_engine.server.call import Call

log = logging.getLogger("vxml.sip")

MAX_EXIT_BYTES = 28 * 1024


class SipLine:
    call: Call

    def __init__(self, endpoint: Endpoint, abandon: Callable[[], object]) -> None:
        self._endpoint = endpoint
        self._abandon = abandon
        """Ends a call that has not been answered yet."""
        self._session: Session | None = None

    def connect(self, session: Session) -> None:
        self._session = session
        stream = self.call.stream
        # Nothing is sent before the ACK, which shows that the INVITE's source was not forged.
        session.on_media = lambda parameters: stream.configure(
            parameters and replace(parameters, sending=False)
        )
        session.on_key = stream.press

    def confirm(self, session: Session) -> None:
        told = self.call.connection.details["media"]

        def on_media(parameters: RtpParameters | None) -> None:
            nonlocal told
            self.call.stream.configure(parameters)
            if (media := agreed(parameters, session.outgoing)) != told:
                self.call.media_changed(told := media)

        session.on_media = on_media
        on_media(session.media.parameters)

    def left(self, session: Session) -> None:
        """Tell the call that its session has ended."""
        ending = session.ended.result()
        reason = session.bye.get("reason") if session.bye else ""
        self.call.caller_left("" if ending in ("hangup", "local") else ending, readable(reason))

    def hang_up(self, values: dict[str, Any]) -> None:
        if self._session:
            self._session.hang_up(exit_body(values))
        else:
            self._abandon()

    async def transfer(self, request: Transfer) -> TransferOutcome:
        if not self._session or self._session.ended.done():
            raise Event(HANGUP)
        # Checked again here, as the request comes from the process that runs the app's scripts.
        dest = permitted(request.dest, self.call.app.allow_transfers if self.call.app else ())
        uri = to_uri(dest, self._endpoint.settings.transfer_parameters)
        return await Transferring(self._endpoint, self.call, self._session, uri, request).run()


def exit_body(values: dict[str, Any]) -> Body | None:
    """RFC 5552 section 4.2."""
    texts = {
        name: json.dumps(value, ensure_ascii=False, separators=(",", ":")) for name, value in values.items()
    }
    reason = {"__reason": values["__reason"]} if texts.pop("__reason", None) else {}
    data = urlencode(texts | reason, errors="replace").encode()
    if len(data) > MAX_EXIT_BYTES:  # A BYE that cannot be delivered would leave the call up.
        log.warning(
            "exit values of more than %d bytes do not fit in a BYE; submit them instead", MAX_EXIT_BYTES
        )
        data = b"__reason=_too_large"
    return Body("application/x-www-form-urlencoded;charset=utf-8", data) if data else None
