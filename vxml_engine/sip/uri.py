"""SIP and tel URIs (RFC 3261 section 19.1, RFC 3966)."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

_HOST = r"(?P<host>\[[0-9a-f:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?"
_HOST_PORT = re.compile(_HOST, re.I | re.ASCII)
_TEXT = r"\x00-\x20\x7f<>"
_SIP = re.compile(
    rf"(?P<scheme>sips?):(?:(?P<user>[^{_TEXT}@:]+)(?::[^{_TEXT}@/]*)?@)?{_HOST}"
    rf"(?P<parameters>;[^{_TEXT}?]*)?(?:\?(?P<headers>[^{_TEXT}]*))?",
    re.I | re.ASCII,
)
_TEL = re.compile(rf"tel:(?P<user>[^{_TEXT};?@]+)(?P<parameters>;[^{_TEXT}?]*)?", re.I)
_NUMBER = re.compile(r"\+?[0-9*#().-]+")


@dataclass(frozen=True, slots=True)
class Uri:
    """Its parts stay escaped as they came, so that what we echo is what the peer wrote."""

    scheme: str
    user: str = ""
    host: str = ""
    port: int | None = None
    parameters: str = ""
    """With the leading semicolon."""
    headers: str = ""

    @classmethod
    def parse(cls, text: str) -> Uri:
        if found := _SIP.fullmatch(text):
            scheme, user, host, port, parameters, headers = found.groups("")
            return cls(scheme.lower(), user, host.strip("[]").lower(), _port(port), parameters, headers)
        if found := _TEL.fullmatch(text):
            return cls("tel", found["user"], parameters=found["parameters"] or "")
        raise ValueError(f"{text[:80]!r} is not a sip:, sips: or tel: URI")

    def __str__(self) -> str:
        if self.scheme == "tel":
            return f"tel:{self.user}{self.parameters}"
        user, headers = self.user and f"{self.user}@", self.headers and f"?{self.headers}"
        return f"{self.scheme}:{user}{join_host(self.host, self.port)}{self.parameters}{headers}"

    @property
    def dialled(self) -> str:
        """The user part as a person would write it; a number loses its punctuation."""
        user = unquote(self.user.partition(";")[0])
        return re.sub(r"[().-]", "", user) if _NUMBER.fullmatch(user) else user

    def pairs(self) -> list[tuple[str, str]]:
        """The parameters, unescaped, with their names in lower case."""
        return _pairs(self.parameters, ";")

    def parameter(self, name: str) -> str | None:
        return dict(self.pairs()).get(name)

    def header(self, name: str) -> str | None:
        return dict(_pairs(self.headers, "&")).get(name)


def _pairs(text: str, separator: str) -> list[tuple[str, str]]:
    parts = (part.partition("=") for part in text.split(separator) if part)
    return [(unquote(name).lower(), unquote(value)) for name, _, value in parts]


def _port(text: str | None) -> int | None:
    if text and int(text) > 65535:
        raise ValueError(f"{text} is not a port")
    return int(text) if text else None


def escape(text: str) -> str:
    """Any text, made safe as one user part, parameter value or header value of a URI."""
    return quote(text, safe="+*", errors="replace")


def split_host(text: str) -> tuple[str, int | None]:
    if not (found := _HOST_PORT.fullmatch(text)):
        raise ValueError(f"{text[:80]!r} is not HOST:PORT (an IPv6 address goes in brackets)")
    return found["host"].strip("[]"), _port(found["port"])


def join_host(host: str, port: int | None = None) -> str:
    host = f"[{host}]" if ":" in host else host
    return host if port is None else f"{host}:{port}"
