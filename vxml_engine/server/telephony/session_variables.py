"""`session.connection`, from the INVITE (RFC 5552 section 2.4)."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from vxml_engine.interpreter.channel import Connection
from vxml_engine.media.parameters import RtpParameters
from vxml_engine.sip.dialog import Dialog
from vxml_engine.sip.headers import Address, parameters, split, unquoted
from vxml_engine.sip.message import Request, readable
from vxml_engine.sip.uri import Uri

_SECRET_HEADERS = ("authorization", "proxy-authorization")
# RFC 5806's reasons, in the words of VoiceXML 2.0 section 5.1.4.
_REASONS = {
    "user-busy": "user busy",
    "no-answer": "no reply",
    "deflection": "deflection immediate response",
    "unavailable": "mobile subscriber not reachable",
}


Media = list[dict[str, Any]]


def inbound(call: str, invite: Request, media: Media) -> Connection:
    given: dict[str, Any] = dict(invite.uri.pairs())
    given |= {name: _json_or_text(given[name]) for name in ("aai", "ccxml") if name in given}
    return Connection(
        local_uri=readable(invite.recipient.uri),
        remote_uri=readable(invite.sender.uri),
        id=call,
        protocol="sip",
        version="2.0",
        aai=given["aai"] if "aai" in given else _user_to_user(invite.get("user-to-user")),
        redirect=tuple(_history(invite)) or tuple(_diversions(invite)),
        details={
            "headers": _headers(invite.headers),
            "requesturi": given,
            "uri": readable(invite.target),
            "media": media,
        },
    )


def outbound(call: str, dialog: Dialog, aai: str | None, media: Media) -> Connection:
    return Connection(
        local_uri=dialog.local.strip("<>"),
        remote_uri=dialog.remote.strip("<>"),
        id=call,
        protocol="sip",
        version="2.0",
        originator="local",
        aai=aai,
        details={
            "headers": {"call-id": dialog.call_id},
            "requesturi": {},
            "uri": dialog.target,
            "media": media,
        },
    )


def _headers(headers: dict[str, list[str]]) -> dict[str, str]:
    return {
        name: readable(",".join(values)) for name, values in headers.items() if name not in _SECRET_HEADERS
    }


def _history(invite: Request) -> Iterator[dict[str, Any]]:
    private = "history" in parameters(invite.get("privacy"))
    for address in _addresses(invite, "history-info"):
        entry: dict[str, Any] = {"uri": readable(address.uri), "pi": private}
        with suppress(ValueError):
            uri = Uri.parse(address.uri)
            entry["pi"] = private or uri.header("privacy") == "history"
            found = {
                "si": uri.parameter("si") or address.parameters.get("si"),
                "reason": uri.header("reason"),
            }
            entry |= {name: readable(value) for name, value in found.items() if value}
        yield entry


def _diversions(invite: Request) -> Iterator[dict[str, Any]]:
    for address in _addresses(invite, "diversion"):
        given = address.parameters
        entry = {
            "uri": readable(address.uri),
            "pi": given.get("privacy", "off").lower() != "off",
            "reason": _REASONS.get(given.get("reason", "").lower(), "unknown"),
        }
        yield entry | ({"si": readable(given["screen"])} if "screen" in given else {})


def _addresses(invite: Request, name: str) -> Iterator[Address]:
    for item in reversed(invite.items(name)):
        with suppress(ValueError):
            yield Address.parse(item)


def _user_to_user(value: str) -> str | None:
    """RFC 7433. Hex that spells text is decoded, less ISDN's protocol discriminator; binary stays hex."""
    if not (items := split(value, ";")):
        return None
    data = readable(unquoted(items[0]))
    if parameters(value).get("encoding", "").lower() == "hex":
        with suppress(ValueError):
            text = bytes.fromhex(data).decode()
            text = text[1:] if text[:1] < " " else text
            return text if text.isprintable() else data
    return data


def agreed(media: RtpParameters | None, outgoing: bool = False) -> Media:
    """The direction is as whoever placed the call sees it."""
    if not media:
        return []
    sends, receives = (media.sending, media.receiving) if outgoing else (media.receiving, media.sending)
    direction = ("inactive", "recvonly", "sendonly", "sendrecv")[2 * sends + receives]
    return _stream(direction, [media.codec], media.event_payload_type is not None)


def offered(codecs: Iterable[str]) -> Media:
    """Where the offer is ours, the app loads before the answer has come."""
    return _stream("sendrecv", codecs, events=True)


def _stream(direction: str, codecs: Iterable[str], events: bool) -> Media:
    formats = [{"name": f"audio/{name}", "rate": "8000"} for name in [*codecs, *["telephone-event"] * events]]
    return [{"type": "audio", "direction": direction, "format": formats}]


def _json_or_text(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        if text.count("[") + text.count("{") <= 100:
            return json.loads(text, parse_constant=str)
    return text
