"""Which destinations a call may be sent to. Toll fraud is this field's costliest fault."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from vxml_engine.events import Event

_SEPARATORS = str.maketrans("", "", "-.() ")
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):(?://)?")
_PARAMETERS = r"((?:;[\w.!~*'()%&+$#:/\[\],=-]+)*)"
_TEL = re.compile(rf"(\+?[0-9*#]+){_PARAMETERS}", re.ASCII)
_PAUSE = re.compile(r"^([^;pw,]+)(?=[pw,][\dpw,*#]*(;|$))")
"""RFC 2806 lets a number go on after a pause, with keys for whoever answers."""
_SIP = re.compile(
    rf"((?:[\w.!~*'()%&=+$,#;-]+@)?(?:[a-zA-Z0-9.-]+|\[[0-9a-fA-F:.]+\])(?::\d{{1,5}})?){_PARAMETERS}",
    re.ASCII,
)


def permitted(dest: str, patterns: Iterable[str]) -> str:
    """The destination in its plain form, if it matches one of the globs; otherwise the event for why not.

    Only the number or the address is matched, so that nothing added after it can make a match.
    """
    scheme, rest = _plain(dest)
    if scheme not in ("tel", "sip", "sips"):
        raise Event("error.unsupported.uri", f"The URI {dest} is not a supported URI format")
    parts = _TEL.fullmatch(_PAUSE.sub(r"\1;postd=", rest)) if scheme == "tel" else _SIP.fullmatch(rest)
    # URI headers, like `maddr`, could send the call somewhere else than the address that was matched.
    if not parts or ";maddr=" in parts[2].lower():
        raise Event("error.connection.baddestination", "the destination is malformed")
    address = f"{scheme}:{parts[1]}"
    if not any(
        pattern == "*" or fnmatchcase(address.lower(), ":".join(_plain(pattern)).lower())
        for pattern in patterns
    ):
        raise Event("error.connection.noauthorization", "no --allow-transfer pattern matches the destination")
    return address + parts[2]


def _plain(uri: str) -> tuple[str, str]:
    """Its scheme and the rest. Apps also write `phone://` (VoiceXML 1.0), `tel://` and bare numbers."""
    found = _SCHEME.match(uri)
    scheme, rest = (found[1].lower(), uri[found.end() :]) if found else ("sip" if "@" in uri else "tel", uri)
    if scheme not in ("tel", "phone"):
        return scheme, rest
    number, mark, parameters = rest.partition(";")
    # A hyphen inside a glob's brackets is a range.
    pieces = re.split(r"(\[.*?\])", number)
    return "tel", "".join(
        each if each[:1] == "[" else each.translate(_SEPARATORS) for each in pieces
    ) + mark + parameters
