"""What a fetch asks for and what it brings back."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

MAX_BYTES = 32 * 1024 * 1024
URLENCODED = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"


class Network(NamedTuple):
    """How an app's servers are reached."""

    ca_file: str | None = None
    client_certificate: str | None = None
    client_key: str | None = None
    proxy: str | None = None


@dataclass(frozen=True, slots=True)
class Upload:
    data: bytes
    media_type: str


@dataclass(frozen=True, slots=True)
class Request:
    url: str
    method: str = "GET"
    fields: tuple[tuple[str, str | Upload], ...] = ()
    enctype: str = URLENCODED
    timeout: float = 10.0
    maxage: float | None = None
    maxstale: float | None = None


@dataclass(frozen=True, slots=True)
class Resource:
    url: str
    """Where it was found, after redirects: the base for its relative references."""
    body: bytes
    media_type: str | None = None
    charset: str | None = None
    """The charset that HTTP gave, if any."""
    private: bool = False
    """It may hold one caller's data, so no cache may keep it for another."""
    cached: bool = False

    def text(self, declared: str | None = None) -> str:
        """Decoded by its byte order mark, HTTP's charset, the `declared` one, or as UTF-8 or Latin-1."""
        from w3lib.encoding import html_to_unicode

        usual = "utf-8" if self.body.decode("utf-8", "ignore").encode() == self.body else "cp1252"
        return html_to_unicode(f"charset={self.charset or declared or usual}", self.body)[1]


Fetch = Callable[[str], Awaitable[Resource]]
"""Gets one absolute URL, or raises the `error.badfetch` event."""


def to_url(location: str) -> str:
    """The URL for what a person typed: a path, perhaps with a `#fragment`, or a URL already."""
    if location.lower().startswith(("http://", "https://", "file:", "builtin:")):
        return location
    path, mark, fragment = (location, "", "") if Path(location).exists() else location.partition("#")
    return Path(path).resolve().as_uri() + mark + fragment
