"""What the operator says about one app."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from vxml_engine.fetch.resource import Request, to_url

START_DOCUMENT = "index.vxml"


@dataclass(frozen=True, slots=True)
class App:
    name: str
    url: str
    """The start document."""
    allow_hosts: tuple[str, ...] = ()
    """Hosts that it may fetch from besides its own: `host`, `host:port`, or a glob of either."""
    allow_transfers: tuple[str, ...] = ()
    """Globs of the destinations that `<transfer>` may reach."""
    properties: Mapping[str, str] = field(default_factory=dict)
    """Defaults for VoiceXML properties."""
    session: Mapping[str, Any] = field(default_factory=dict)
    """Extra `session` variables, as JSON, for those that the app's old platform supplied."""
    rewrites: Mapping[str, str] = field(default_factory=dict)
    """URL prefixes, and what replaces each."""
    safe_fields: tuple[str, ...] = ()
    """Globs of `item` or `dialog.item` names whose input is not masked."""
    ca_file: str | None = None
    client_certificate: str | None = None
    client_key: str | None = None
    proxy: str | None = None
    start: Request | None = None
    """How to fetch the start document, where a plain GET of `url` will not do (RFC 5552)."""


def locate(location: str) -> tuple[str, str]:
    """The name and start URL of an app given as a file, a folder or a URL."""
    if (folder := Path(location)).is_dir():
        return folder.resolve().name, (folder.resolve() / START_DOCUMENT).as_uri()
    url = to_url(location)
    if url.startswith("file:"):
        return Path(location.partition("#")[0]).stem, url
    parts = urlsplit(url)
    return Path(parts.path).stem or parts.hostname or "app", url
