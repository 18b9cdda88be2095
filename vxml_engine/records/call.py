"""The facts of one call."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

NODE_LOST = "node_lost"
MAX_TEXT = 256

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# An IPv6 host; a number, up to a pause (p or w in RFC 2806, or an escaped separator); or any other user.
_NUMBER = re.compile(
    r"(?:[a-z]+:)?(\[[0-9a-f:.]+]|(?:\+|%2b)?[\d().-]{3,}(?=[pw]+[\d*#%]|%2c|%3b)|[^@;:,?]*)", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Call:
    """What is known when a call begins."""

    id: str
    app: str
    version: int | None = None
    """The deployed version; None for an app that is served from where it lies."""
    direction: Literal["inbound", "outbound"] = "inbound"
    protocol: str = "sip"
    caller: str = ""
    callee: str = ""
    """Numbers or URIs."""
    started: float = field(default_factory=time.time)

    def row(self, node: str) -> dict[str, Any]:
        return {
            "id": clean(self.id),
            "node": clean(node),
            "app": clean(self.app),
            "version": self.version,
            "direction": self.direction,
            "protocol": clean(self.protocol),
            "caller": number(self.caller),
            "callee": number(self.callee),
            "started": self.started,
        }


def clean(text: str) -> str:
    """Text from outside, made fit for either database, an index and a terminal."""
    return _UNPRINTABLE.sub("\ufffd", text[:MAX_TEXT])


def number(uri: str) -> str:
    """The number or user in a URI. Its password, parameters and post-dial digits may be secrets."""
    found = _NUMBER.match(uri)
    return clean(found[1]) if found else ""


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
