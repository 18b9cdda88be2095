"""A dialog script, once it is read."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from vxml_engine.authoring.pages import bare
from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import Request, Resource
from vxml_engine.simulator.actions import Action
from vxml_engine.simulator.circumstances import Circumstances

SUFFIX = ".dialog"
_PLAIN = str.maketrans("‘’‚“”„–—", "'''\"\"\"--", "\ufeff\u200b") | {ord("…"): "..."}


def as_typed(text: str) -> str:
    """Without what a word processor makes of it."""
    return unicodedata.normalize("NFC", text).translate(_PLAIN)


@dataclass(frozen=True, slots=True)
class Address:
    """The requests that a step means."""

    method: str | None
    pattern: str
    """The end of the URL less its query, from a slash on. `*` stands for anything."""

    def fits(self, method: str, url: str) -> bool:
        pattern = unquote(self.pattern).lstrip("/").replace("[", "[[]")
        return self.method in (None, method) and fnmatchcase(f"/{unquote(bare(url))}", f"*/{pattern}")


@dataclass(frozen=True, slots=True, eq=False)
class Stub:
    address: Address
    body: bytes = b""
    failure: str | None = None
    """An HTTP status, or `timeout`."""

    def answer(self, request: Request) -> Resource:
        if self.failure == "timeout":
            raise Event("error.badfetch", "no reply within the fetchtimeout", Location(request.url))
        if self.failure:
            raise Event(
                f"error.badfetch.http.{self.failure}", f"HTTP status {self.failure}", Location(request.url)
            )
        return Resource(request.url.partition("#")[0], self.body)


@dataclass(frozen=True, slots=True)
class Expect:
    kind: str
    text: str
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Step:
    line: int
    text: str
    does: Action | Expect | Stub


@dataclass(frozen=True, slots=True)
class Setup:
    app: str | None = None
    circumstances: Circumstances = Circumstances()
    properties: tuple[tuple[str, str], ...] = ()
    allow_hosts: tuple[str, ...] = ()
    allow_transfers: tuple[str, ...] | None = None
    """In place of the app's."""
    stubs: tuple[Stub, ...] = ()
    """Those for every call of the file, which need not all be used."""


@dataclass(slots=True)
class Script:
    """One call."""

    path: Path
    line: int
    name: str
    setup: Setup
    steps: list[Step] = field(default_factory=list)
