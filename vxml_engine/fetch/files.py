"""Fetching `file:` URLs."""

from __future__ import annotations

import os
import stat
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from cachetools import LRUCache

from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import MAX_BYTES, Resource

_bodies: LRUCache[tuple[Path, int, int, int], bytes] = LRUCache(4 * MAX_BYTES, lambda body: len(body) + 512)


@lru_cache(maxsize=1024)
def to_path(url: str) -> Path:
    path = unquote(urlsplit(url).path)
    return Path(path.removeprefix("/") if os.name == "nt" else path)


def as_saved(url: str) -> str:
    """The URL with the letter case of the file on disk: apps from Windows servers are careless of it."""
    path = to_path(url)
    try:
        return url if path.exists() else _find(path).as_uri()
    except (OSError, ValueError):
        return url


def _find(path: Path) -> Path:
    if path.exists():
        return path
    folder = _find(path.parent)
    name = _names(folder, folder.stat().st_mtime_ns).get(path.name.lower())
    return folder / name if name else path


@lru_cache(maxsize=64)
def _names(folder: Path, changed: int) -> dict[str, str]:
    return {each.name.lower(): each.name for each in folder.iterdir()}


def read_file(url: str) -> Resource:
    """An unchanged file gives the very same `bytes` again, which makes caches keyed by content cheap."""
    try:
        path = to_path(url)
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Event("error.badfetch", "not a file", Location(url))
        if status.st_size > MAX_BYTES:
            raise Event("error.badfetch", f"larger than {MAX_BYTES >> 20} MB", Location(url))
        key = (path, status.st_ino, status.st_ctime_ns ^ status.st_mtime_ns << 1, status.st_size)
        if (body := _bodies.get(key)) is None:
            body = _bodies[key] = path.read_bytes()
        return Resource(url, body)
    except (OSError, ValueError) as error:
        raise Event("error.badfetch", getattr(error, "strerror", None) or str(error), Location(url)) from None
