"""The values of header fields (RFC 3261 section 20). Each parser is linear, and raises ValueError."""

from __future__ import annotations

import re
from typing import NamedTuple

from vxml_engine.sip.uri import split_host

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_ITEMS = {mark: re.compile(rf'(?:[^"<{mark}]++|{_QUOTED}|<[^>]*+>|["<].*+)++') for mark in ",;"}
_NAME_ADDR = re.compile(rf"(?:({_QUOTED})|([^<]*+))\s*+<([^>]++)>(.*)")
_VIA = re.compile(r"SIP\s*+/\s*+2\.0\s*+/\s*+(\w++)\s++([^;]++)(.*)", re.I)


def split(text: str, mark: str = ",") -> list[str]:
    """The items between the marks that are outside quotes and angle brackets."""
    items = _ITEMS[mark].findall(text) if '"' in text or "<" in text else text.split(mark)
    return [item for each in items if (item := each.strip())]


def parameters(text: str, mark: str = ";") -> dict[str, str]:
    """`a=1;B="x";c` as {"a": "1", "b": "x", "c": ""}. A value before the first mark counts as a name."""
    pairs = (item.partition("=") for item in split(text, mark))
    return {name.rstrip().lower(): unquoted(value.lstrip()) for name, _, value in pairs}


def token(text: str) -> str:
    """A value without its parameters, in lower case."""
    return text.partition(";")[0].strip().lower()


def number(text: str) -> int | None:
    """A count or a number of seconds, if that is what the value holds."""
    digits = token(text)
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) <= 10 else None


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if len(text) > 1 and text[0] == text[-1] == '"' else text


class Address(NamedTuple):
    """From, To, Contact, Route and their like. The URI is left as text, as it may be of any scheme."""

    name: str
    uri: str
    parameters: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> Address:
        if found := _NAME_ADDR.fullmatch(text):
            return cls(unquoted(found[1] or found[2].strip()), found[3].strip(), parameters(found[4]))
        uri, _, rest = text.partition(";")
        if ":" not in uri or "<" in uri:
            raise ValueError("an address has no URI")
        return cls("", uri.strip(), parameters(rest))

    @property
    def tag(self) -> str:
        return self.parameters.get("tag", "")


class Via(NamedTuple):
    transport: str
    host: str
    port: int | None
    parameters: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> Via:
        if not (found := _VIA.fullmatch(text)):
            raise ValueError("Via is malformed")
        return cls(found[1].upper(), *split_host("".join(found[2].split())), parameters(found[3]))

    @property
    def branch(self) -> str:
        return self.parameters.get("branch", "")
