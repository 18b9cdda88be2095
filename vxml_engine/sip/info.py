"""Keys sent by INFO. No RFC defines their bodies; these are the two forms that equipment sends."""

from __future__ import annotations

import re

from vxml_engine.sip.message import Request

MEDIA_TYPES = ("application/dtmf-relay", "application/dtmf")

_KEYS = "0123456789*#ABCD"
_SIGNAL = re.compile(rb"^[ \t]*+(?:signal[ \t]*+=[ \t]*+)?(1[0-5]|[0-9*#a-d])[ \t\r]*+$", re.I | re.M)


def key_of(request: Request) -> str | None:
    """The key, given as itself or as its RFC 4733 event code. Other signals, such as a flash, give None."""
    body = next(filter(None, map(request.content, MEDIA_TYPES)), b"")
    if not (found := _SIGNAL.search(body)):
        return None
    return _KEYS[int(found[1])] if found[1].isdigit() else found[1].decode().upper()
