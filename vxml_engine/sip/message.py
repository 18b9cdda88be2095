"""Requests and responses, to and from bytes (RFC 3261 section 7)."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from vxml_engine.sip.headers import Address, Via, number, parameters, split, token
from vxml_engine.sip.uri import Uri

MAX_SIZE = 32 * 1024
MAX_HEADERS = 200
MAX_PARTS = 10
MAX_NESTING = 2

Fields = Iterable[tuple[str, str]]

PHRASES = {
    100: "Trying",
    180: "Ringing",
    200: "OK",
    400: "Bad Request",
    401: "Unauthorized",
    403: "Forbidden",
    404: "Not Found",
    405: "Method Not Allowed",
    415: "Unsupported Media Type",
    416: "Unsupported URI Scheme",
    420: "Bad Extension",
    422: "Session Interval Too Small",
    481: "Call/Transaction Does Not Exist",
    486: "Busy Here",
    487: "Request Terminated",
    488: "Not Acceptable Here",
    491: "Request Pending",
    500: "Server Internal Error",
    503: "Service Unavailable",
}
_COMPACT = {
    "b": "referred-by",
    "c": "content-type",
    "e": "content-encoding",
    "f": "from",
    "i": "call-id",
    "k": "supported",
    "l": "content-length",
    "m": "contact",
    "o": "event",
    "r": "refer-to",
    "s": "subject",
    "t": "to",
    "u": "allow-events",
    "v": "via",
    "x": "session-expires",
    "y": "identity",
}
BLANK_LINE = re.compile(rb"\n\r?\n")
_TOKEN = r"[\w.!%*+`'~-]++"
_FIELD = re.compile(rf"^({_TOKEN})[ \t]*+:[ \t]*+([^\r\n\0]*+)\r?$", re.M | re.ASCII)
_FOLD = re.compile(r"\r?\n[ \t]+")
_REQUEST_LINE = re.compile(rf"({_TOKEN}) (\S++) SIP/2\.0\s*", re.I | re.ASCII)
_STATUS_LINE = re.compile(r"SIP/2\.0 ([1-6]\d\d)\b ?([^\r]*)\r?", re.I | re.ASCII)
_PART_TYPE = re.compile(rb"\ncontent-type[ \t]*+:((?:[^\n]|\n[ \t])*+)", re.I)
_CSEQ = re.compile(rf"(\d{{1,10}})\s+({_TOKEN})", re.ASCII)


class Body(NamedTuple):
    media_type: str
    data: bytes


class CSeq(NamedTuple):
    number: int
    method: str


class Message:
    def __init__(self, start_line: str, fields: Fields, body: Body | None) -> None:
        self.start_line = start_line
        self.fields = [*fields, ("Content-Type", body.media_type)] if body else list(fields)
        self.body = body.data if body else b""
        self.fault = ""
        """What is wrong with a received message, if anything."""
        self.headers: dict[str, list[str]] = {}
        """The fields by their full names in lower case."""
        for name, value in self.fields:
            name = name.lower()
            self.headers.setdefault(_COMPACT.get(name, name), []).append(value)

    def get(self, name: str) -> str:
        return values[0] if (values := self.headers.get(name)) else ""

    def items(self, name: str) -> list[str]:
        """The comma-separated items of all the fields of this name."""
        return [item for value in self.headers.get(name, ()) for item in split(value)]

    def tokens(self, name: str) -> set[str]:
        return {token(item) for item in self.items(name)}

    @cached_property
    def via(self) -> Via:
        return Via.parse(next(iter(split(self.get("via"))), ""))

    @cached_property
    def sender(self) -> Address:
        return Address.parse(self.get("from"))

    @cached_property
    def recipient(self) -> Address:
        return Address.parse(self.get("to"))

    @cached_property
    def cseq(self) -> CSeq:
        if not (found := _CSEQ.fullmatch(self.get("cseq"))):
            raise ValueError("CSeq is malformed")
        return CSeq(int(found[1]), found[2])

    @property
    def call_id(self) -> str:
        return self.get("call-id")

    def content(self, media_type: str) -> bytes | None:
        """The body, or the part of a multipart one (RFC 5621), that has this type."""
        return _find(media_type, self.get("content-type"), self.body) or None

    def __bytes__(self) -> bytes:
        lines = [self.start_line, *(f"{name}: {value}" for name, value in self.fields)]
        head = "\r\n".join(lines)
        if not head.count("\n") == head.count("\r") == len(self.fields):
            raise ValueError("a header holds a line break")
        return _encode(f"{head}\r\nContent-Length: {len(self.body)}\r\n\r\n") + self.body


class Request(Message):
    def __init__(self, method: str, target: str, fields: Fields = (), body: Body | None = None) -> None:
        super().__init__(f"{method} {target} SIP/2.0", fields, body)
        self.method = method
        self.target = target

    @cached_property
    def uri(self) -> Uri:
        return Uri.parse(self.target)


class Response(Message):
    def __init__(self, status: int, phrase: str = "", fields: Fields = (), body: Body | None = None) -> None:
        self.status = status
        self.phrase = phrase or PHRASES.get(status, "")
        super().__init__(f"SIP/2.0 {status} {self.phrase}", fields, body)


def parse(data: bytes) -> Request | Response:
    """Raises ValueError for what cannot even be answered. Lesser faults are told in `fault`."""
    if len(data) > MAX_SIZE:
        raise ValueError("the message is too large")
    head, *rest = BLANK_LINE.split(data.lstrip(b"\r\n"), 1)
    if head.count(b"\n") > MAX_HEADERS:
        raise ValueError("the message has too many headers")
    start_line, _, lines = _FOLD.sub(" ", head.decode("utf-8", "surrogateescape")).partition("\n")
    fields = [(name, value.rstrip()) for name, value in _FIELD.findall(lines)]
    message: Request | Response
    if found := _STATUS_LINE.fullmatch(start_line):
        message = Response(int(found[1]), found[2], fields)
    elif found := _REQUEST_LINE.fullmatch(start_line):
        message = Request(found[1], found[2], fields)
    else:
        raise ValueError("this is not SIP")
    _ = message.via
    try:
        if not rest or len(fields) != lines.count("\n") + 1:
            raise ValueError("a header is malformed")
        message.body = _body(message, rest[0])
        _check(message)
    except ValueError as error:
        message.fault = str(error)
    return message


def _body(message: Message, data: bytes) -> bytes:
    length = number(message.get("content-length") or str(len(data)))
    if length is None or length > len(data):
        raise ValueError("Content-Length is wrong")
    return data[:length]


def _find(wanted: str, declared: str, body: bytes, depth: int = 0) -> bytes:
    """Not `email`'s parser, whose time grows with the square of a hostile Content-Type's length."""
    if token(declared) == wanted:
        return body
    if token(declared).startswith("multipart/") and depth < MAX_NESTING:
        delimiter = b"\n--" + _encode(parameters(declared).get("boundary", ""))
        for part in (b"\n" + body).split(delimiter, MAX_PARTS + 1)[1 : MAX_PARTS + 1]:
            head, *data = BLANK_LINE.split(part.removesuffix(b"\r"), 1)
            kind = _PART_TYPE.search(head)
            if kind and data and (found := _find(wanted, kind[1].decode("latin-1"), data[0], depth + 1)):
                return found
    return b""


def _check(message: Message) -> None:
    for name in ("from", "to", "call-id", "cseq"):
        if len(set(message.headers.get(name, ()))) != 1 or not message.get(name):
            raise ValueError(f"there must be one {name} header")
    _ = message.sender, message.recipient, message.cseq
    if isinstance(message, Request) and message.cseq.method != message.method:
        raise ValueError("CSeq names another method")


def readable(value: str) -> str:
    """A header that is not UTF-8 is, in practice, Latin-1."""
    try:
        value.encode()
    except UnicodeError:
        return value.encode("utf-8", "surrogateescape").decode("latin-1")
    return value


def _encode(text: str) -> bytes:
    """Bytes that were not UTF-8 go back as they came."""
    return text.encode("utf-8", "surrogateescape")
