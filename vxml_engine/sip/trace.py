"""`--sip-trace`: each message in the log, less what could hold a secret or a caller's input."""

from __future__ import annotations

import logging
import re

from vxml_engine.sip import sdp
from vxml_engine.sip.flow import Flow
from vxml_engine.sip.message import parse
from vxml_engine.sip.uri import join_host

log = logging.getLogger("vxml.sip.trace")

# Anything may ride in a header that we do not know, so only these show their values.
_SHOWN = re.compile(
    r"[bcefikmortuvx]|via|from|to|call-id|cseq|contact|(record-)?route|max-forwards|expires|min-(se|expires)"
    r"|allow(-events)?|accept|(un)?supported|require|session-expires|retry-after|user-agent|server|date"
    r"|content-(type|encoding|disposition)|(www|proxy)-authenticate|refer-to|referred-by|replaces|event"
    r"|subscription-state|reason|warning|diversion|history-info|privacy|p-asserted-identity|x-vxml-call",
    re.I,
)
# So it is with parameters: an app reads those of the Request-URI, and may add its own to a transfer.
_PARAMETERS = (
    "branch|rport|received|maddr|f?tag|to-tag|from-tag|lr|transport|user|phone-context|expires|q|refresher"
    "|retry-after|reason|cause|text|index|counter|privacy|screen|charset|boundary|handling|version"
    "|voicexml|method|maxage|maxstale"
)
_IN_URIS = re.compile(
    rf"(;(?!(?:{_PARAMETERS})=)[^;=>\s]{{1,128}}+=|[?&](?!replaces=|reason=)[\w.%-]++=)[^;>\s]*"
    r"|(;voicexml=(?:[^;>\s/]{0,16}+//(?=[^;>\s/]{0,256}?(?:%40|@))|[^;>\s?]{0,512}?(?:%3[fb]|\?)))[^;>\s]*"
    r"|(sips?:[^:@>\s]{0,128}+:)[^@>\s/;]{0,128}+(?=@)",
    re.I,
)
_IN_SDP = re.compile(r"(inline:|^k=|^a=key-mgmt:|^a=ice-pwd:)\S.*", re.I | re.M)


def masked(data: bytes) -> str:
    try:
        message = parse(data)
    except ValueError as error:
        return f"({len(data)} bytes: {error})"
    lines = [message.start_line]
    lines += (f"{name}: {value if _SHOWN.fullmatch(name) else '***'}" for name, value in message.fields)
    if description := message.content(sdp.MEDIA_TYPE):
        lines += ["", *_IN_SDP.sub(r"\1***", description.decode("ascii", "replace")).splitlines()]
    elif fragment := message.content("message/sipfrag"):
        lines += ["", *fragment.decode("ascii", "replace").splitlines()[:1]]
    elif message.body:
        lines += ["", "***"]
    text = (_IN_URIS.sub(r"\1\2\3***", line) for line in lines)
    return "\n".join(line if line.isprintable() else ascii(line) for line in text)


def trace(direction: str, data: bytes, flow: Flow) -> None:
    log.info("%s %s %s\n%s\n", direction, flow.transport, join_host(*flow.remote), masked(data))
