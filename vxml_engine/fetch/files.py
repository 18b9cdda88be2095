"""Fetching `file:` URLs."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import Resource

MAX_BYTES = 32 * 1024 * 1024


def to_path(url: str) -> Path:
    path = unquote(urlsplit(url).path)
    return Path(path.removeprefix("/") if os.name == "nt" else path)


def read_file(url: str) -> Resource:
    try:
        with to_path(url).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_BYTES:
                raise Event("error.badfetch", f"larger than {MAX_BYTES >> 20} MB", Location(url))
            return Resource(url, file.read(size))
    except (OSError, ValueError) as error:
        raise Event("error.badfetch", getattr(error, "strerror", None) or str(error), Location(url)) from None
