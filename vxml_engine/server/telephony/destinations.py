"""From the text that an app gives to what is really dialled, and whether that is allowed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from urllib.parse import unquote

from vxml_engine.events import Event
from vxml_engine.sip.outgoing import Destination
from vxml_engine.sip.settings import Trunk
from vxml_engine.sip.uri import Uri, escape

_EXTENSION = re.compile(r"(?:sip:)?(\+?[0-9*#]+)", re.I)
_NUMBER = re.compile(r"\+?[0-9*#]+")
_USER = re.compile(r"[\w+*#.!~'()=&$,/ -]*")
# Others may change where a call goes: maddr, rn, cic, tgrp, voicexml, a numeric phone-context.
_HARMLESS = ("transport", "user", "ext", "isub", "postd")
MAX_LENGTH = 512


def permitted(dest: str, patterns: Sequence[str]) -> Uri:
    """The destination as a URI. Raises the event that says why it cannot be dialled.

    A glob's `*` would match any trick (`sip:x@elsewhere;a=@pbx`), so it is matched against the URI's
    meaning: the scheme, user, host and port alone.
    """
    uri = parse(dest)
    bare = replace(uri, user=unquote(uri.user), parameters="")
    forms = {str(bare).lower(), str(replace(bare, user=uri.dialled)).lower()}
    if uri.scheme == "tel":
        forms |= {uri.dialled, f"sip:{uri.dialled}"} & {dest.strip().lower()}
    fitting = [
        each.lower()
        for each in patterns
        if any(fnmatchcase(form, each.lower().split(";")[0]) for form in forms)
    ]
    if not fitting:
        raise Event("error.connection.noauthorization", "no --allow-transfer pattern matches the destination")
    for name, value in uri.pairs():
        allowed = (part for each in fitting for part in each.split(";")[1:])
        if name not in _HARMLESS and not any(
            fnmatchcase(f"{name}={value}".lower(), part) for part in allowed
        ):
            cause = (
                "the destination has a parameter that its --allow-transfer pattern does not name (;NAME=*)"
            )
            raise Event("error.connection.noauthorization", cause)
    return uri


def parse(dest: str) -> Uri:
    """The causes leave the destination out, as it may be what a caller keyed."""
    text = dest.strip()
    if extension := _EXTENSION.fullmatch(text):
        text = f"tel:{extension[1]}"
    if not text.lower().startswith(("sip:", "sips:", "tel:")):
        raise Event("error.unsupported.uri", "a destination is a sip:, sips: or tel: URI, or an extension")
    try:
        uri = Uri.parse(text.replace(" ", "") if text.lower().startswith("tel:") else text)
    except ValueError:
        raise Event("error.connection.baddestination", "the destination is malformed") from None
    if uri.headers:
        raise Event(
            "error.connection.baddestination", "a destination cannot add headers; see sip.transfer_headers"
        )
    user, _, subscriber = uri.user.partition(";")
    sound = _NUMBER.fullmatch(uri.dialled) if uri.scheme == "tel" else _USER.fullmatch(unquote(user))
    if not sound or subscriber or len(text) > MAX_LENGTH:
        raise Event("error.connection.baddestination", "the destination's number or user is malformed")
    # RFC 3966 makes a local number name a context; a domain's name there says nothing to a trunk.
    pairs = [pair for pair in uri.pairs() if pair[0] != "phone-context" or not pair[1][:1].isalpha()]
    parameters = "".join(f";{escape(name)}{value and '=' + escape(value)}" for name, value in pairs)
    return replace(uri, user=escape(unquote(user)), parameters=parameters)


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
