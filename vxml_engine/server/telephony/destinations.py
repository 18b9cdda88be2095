"""From a destination that `interpreter.destinations` has permitted to what is really dialled."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from urllib.parse import unquote

from vxml_engine.events import Event
from vxml_engine.interpreter.destinations import permitted
from vxml_engine.sip.outgoing import Destination
from vxml_engine.sip.settings import Trunk
from vxml_engine.sip.uri import Uri, escape

MAX_LENGTH = 512

_EXTENSION = re.compile(r"^sip:(?=\+?[0-9*#]+$)")
_USER = re.compile(r"[\w+*#.!~'()=&$,/ -]*")
# Others may send a call elsewhere than the address that was permitted: maddr, rn, cic, tgrp, voicexml.
_HARMLESS = ("transport", "user", "ext", "isub", "postd")


def to_uri(dest: str, parameters: Iterable[str] = ()) -> Uri:
    """Raises the event that says what is wrong, without the destination: a caller may have keyed it."""
    try:
        uri = Uri.parse(_EXTENSION.sub("tel:", dest))
    except ValueError:
        raise _bad("is malformed") from None
    if uri.headers:
        raise _bad("cannot add headers; see sip.transfer_headers")
    if not _USER.fullmatch(user := unquote(uri.user)) or len(dest) > MAX_LENGTH:
        raise _bad("has a malformed number or user")
    # RFC 3966 makes a local number name a context; a domain's name there says nothing to a trunk.
    pairs = [pair for pair in uri.pairs() if pair[0] != "phone-context" or not pair[1][:1].isalpha()]
    if {name for name, _ in pairs} - {*_HARMLESS, *map(str.lower, parameters)}:
        raise _bad("has a parameter that is not in sip.transfer_parameters")
    kept = "".join(f";{escape(name)}{value and '=' + escape(value)}" for name, value in pairs)
    return replace(uri, user=escape(user), parameters=kept)


def fallback_uri(dest: str) -> Uri:
    """The operator wrote this one, so it needs no permission."""
    return to_uri(permitted(dest, ["*"]), re.findall(r";([^;=]+)", dest))


def _bad(fault: str) -> Event:
    return Event("error.connection.baddestination", f"the destination {fault}")


def way_to(uri: Uri, trunks: Iterable[Trunk]) -> Destination | None:
    """A number leaves by the first trunk that takes it, or has no way. Only a trunk sees its password."""
    for trunk in trunks:
        address = Uri.parse(trunk.uri)
        if uri.scheme == "tel" and any(fnmatchcase(uri.dialled, each) for each in trunk.numbers):
            phone = ";user=phone" if uri.dialled.startswith("+") or uri.parameters else ""
            user = escape(uri.dialled) + uri.parameters
            return _by(trunk, replace(address, user=user, parameters=address.parameters + phone))
        if (uri.host, uri.port) == (address.host, address.port):
            own = "".join(
                f";{part}" for part in uri.parameters.split(";")[1:] if not part.startswith("transport=")
            )
            scheme = max(uri.scheme, address.scheme)  # sips, if either is.
            return _by(trunk, replace(uri, scheme=scheme, parameters=address.parameters + own))
    return None if uri.scheme == "tel" else Destination(uri)


def _by(trunk: Trunk, uri: Uri) -> Destination:
    identity = trunk.caller_id or trunk.username
    caller = str(Uri(uri.scheme, escape(identity), uri.host)) if identity else None
    return Destination(uri, trunk.proxy, caller, trunk.credentials, trunk.srtp)
