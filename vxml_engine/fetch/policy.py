"""Where an app may fetch from: its own origin or folder, and the hosts that the operator adds."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from vxml_engine.events import Event, Location
from vxml_engine.fetch.files import to_path

_DEFAULT_PORTS = {"http": 80, "https": 443}


class Policy:
    def __init__(
        self, start_url: str, allow_hosts: Iterable[str] = (), rewrites: Mapping[str, str] | None = None
    ) -> None:
        self._rewrites = sorted((rewrites or {}).items(), key=lambda pair: -len(pair[0]))
        self._hosts = [host.lower().rpartition("://")[2].rstrip("/") for host in allow_hosts]
        # The operator wrote the targets of rewrites, so they are allowed too.
        own = [start_url, *(target for _, target in self._rewrites)]
        self._origins = [_origin(url) for url in own if url.lower().startswith("http")]
        self._folders = [_folder(url) for url in own if url.startswith("file:")]

    def rewrite(self, url: str) -> str:
        for prefix, target in self._rewrites:
            if url.startswith(prefix):
                return target + url.removeprefix(prefix)
        return url

    def check(self, url: str) -> None:
        """Raise `error.badfetch`, naming what would allow it, unless the app may fetch this URL."""
        try:
            cause = self._refusal(url)
        except ValueError as error:
            cause = f"malformed URL: {error}"
        if cause:
            raise Event("error.badfetch", cause, Location(url))

    def _refusal(self, url: str) -> str | None:
        if url.startswith("file:"):
            path = os.path.realpath(to_path(url)) + os.sep
            inside = any(path.startswith(folder) for folder in self._folders)
            return (
                None if inside else "outside the app's folder; a `rewrites` entry in its settings can add one"
            )
        scheme, host, port = origin = _origin(url)
        if scheme not in _DEFAULT_PORTS or not host:
            return "only http, https and file URLs can be fetched"
        if origin in self._origins or (port == 443 and ("http", host, 80) in self._origins):
            return None
        name = f"[{host}]" if ":" in host else host
        address = f"{name}:{port}"
        if any(
            allowed in (name, address) or fnmatchcase(host, allowed) or fnmatchcase(address, allowed)
            for allowed in self._hosts
        ):
            return None
        return f"another host than the app's own; --allow-host {name} would allow it"


def _origin(url: str) -> tuple[str, str, int | None]:
    parts = urlsplit(url)
    if "\\" in parts.netloc:  # Parsers disagree on where such a host ends.
        raise ValueError("a backslash in the host")
    return parts.scheme, parts.hostname or "", parts.port or _DEFAULT_PORTS.get(parts.scheme)


def _folder(url: str) -> str:
    path = to_path(url)
    return os.path.realpath(path if url.endswith("/") else path.parent).rstrip(os.sep) + os.sep
