"""The trace: typed events that tell what happened in a call.

A field that may hold a caller's data is declared with `sensitive()`. Testers read the trace clear;
everything else must read it through `mask`. An event is `safe` where the app or the configuration says
that its field holds nothing private (the property `vxml.sensitive=false`).
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cache, lru_cache
from typing import Any, Literal

from vxml_engine.events import Location
from vxml_engine.grammar.base import Mode
from vxml_engine.interpreter.channel import TransferOutcome, TransferType

MASK = "***"

Reason = Literal["exit", "disconnect", "hangup", "transfer", "error"]


def sensitive(default: Any = None, *, instead: str | None = None) -> Any:
    """Declare a field that `mask` hides: behind the value of the field `instead`, or else behind `MASK`."""
    return field(default=default, metadata={"sensitive": True, "instead": instead})


@dataclass(slots=True)
class Entered:
    """Control reached an element: a dialog, a form item, a handler, a `<filled>`, a choice or a link."""

    tag: str
    name: str
    where: Location


@dataclass(slots=True)
class Prompted:
    text: str = sensitive("", instead="outline")
    outline: str = ""
    """The text with each `<value>` masked."""
    audio: tuple[str, ...] = sensitive((), instead="audio_outline")
    audio_outline: tuple[str, ...] = ()
    """The files, with each one chosen by `expr` masked: `digits/7.wav` would tell a PIN."""
    fallback: str = sensitive("")
    """The whole text, with each played file's fallback in its place; empty where no file was played."""
    safe: bool = False


@dataclass(slots=True)
class AudioFailed:
    """An `<audio>` fell back on its content."""

    where: Location
    cause: str = sensitive("")


@dataclass(slots=True)
class Logged:
    text: str = sensitive("", instead="outline")
    outline: str = ""
    label: str = ""
    safe: bool = False


@dataclass(slots=True)
class Heard:
    """One turn of the caller's, in the form item `item` of `dialog`."""

    dialog: str
    item: str
    result: Literal["match", "nomatch", "noinput"]
    mode: Mode | None = None
    confidence: float | None = None
    utterance: str = sensitive("")
    interpretation: Any = sensitive()
    safe: bool = False


@dataclass(slots=True)
class Repaired:
    """What was done about a field under `vxml.confirm`, and why."""

    dialog: str
    item: str
    move: Literal["accept", "implicit", "explicit", "ask", "troubleshoot", "giveup"]
    why: str
    confidence: float
    """In the likeliest value."""
    costs: dict[Any, float]
    """The expected cost of each move that was weighed, in turns."""
    value: Any = sensitive()
    safe: bool = False


@dataclass(slots=True)
class Fetched:
    method: str
    url: str = sensitive("", instead="outline")
    outline: str = ""
    """The URL as `outline_url` leaves it."""
    fields: dict[str, str] = sensitive()
    seconds: float = 0.0
    cached: bool = False
    error: str | None = None
    """The event's name, where it failed."""


@dataclass(slots=True)
class Thrown:
    name: str
    where: Location | None = None
    message: str = sensitive("", instead="outline")
    caught: bool = True
    """False where the platform's default handler took it."""
    outline: str = MASK
    """The message, less anything that may come from the caller."""


@dataclass(slots=True)
class TransferStarted:
    type: TransferType
    dest: str = sensitive("", instead="outline")
    outline: str = ""
    """The destination, unless a script computed it."""


@dataclass(slots=True)
class TransferEnded:
    outcome: TransferOutcome
    duration: float = 0.0


@dataclass(slots=True)
class Ended:
    """The last event of every call."""

    reason: Reason
    value: Any = sensitive()
    error: str | None = None
    """The name of the event that nothing caught."""
    message: str = sensitive("", instead="outline")
    outline: str = ""
    """The message, less anything that may come from the caller."""


TraceEvent = (
    Entered
    | Prompted
    | AudioFailed
    | Logged
    | Heard
    | Repaired
    | Fetched
    | Thrown
    | TransferStarted
    | TransferEnded
    | Ended
)
Tracer = Callable[[TraceEvent], None]


def mask(event: TraceEvent) -> TraceEvent:
    """The event as logs, call records and metrics may see it."""
    if getattr(event, "safe", False):
        return event
    hidden: Any = {
        name: getattr(event, instead) if instead else MASK
        for name, instead in _sensitive_fields(type(event))  # type: ignore[arg-type]
        if getattr(event, name) not in (None, "", (), {})
    }
    if (where := getattr(event, "where", None)) and (url := outline_url(where.url)) != where.url:
        hidden["where"] = Location(url, where.line)
    if isinstance(event, Thrown):
        hidden["name"] = outline_event(event.name)
    elif isinstance(event, Ended) and event.error:
        hidden["error"] = outline_event(event.error)
    return replace(event, **hidden) if hidden else event


@cache
def _sensitive_fields(kind: type[TraceEvent]) -> list[tuple[str, str | None]]:
    return [(each.name, each.metadata["instead"]) for each in fields(kind) if "sensitive" in each.metadata]


def outline_event(name: str) -> str:
    """An event's name without any long number that `eventexpr` put in it."""
    return _NUMBER_IN_NAME.sub(MASK, name)


@lru_cache(maxsize=1024)
def outline_url(url: str) -> str:
    """The URL without what may be a caller's: credentials, the query, and path segments with long numbers."""
    parts = _URL.match(url)
    assert parts  # Each group may be empty.
    scheme, host, path = parts.group(1, 2, 3)
    if scheme == "file://":
        return scheme + host + path
    segments = (MASK if host and _NUMBER.search(each) else each for each in path.split("/"))
    return scheme + host + "/".join(segments)


_URL = re.compile(r"(\w+://|)(?:[^/?#]*@)?((?<=[/@])[^/?#]*|)([^?#;]*)")
_NUMBER_IN_NAME = re.compile(r"(?<!http\.)(?<!protocol\.)(?<!\d)\d(?: ?\d){2,}")
_NUMBER = re.compile(r"\d(?:\D*\d){2}")
