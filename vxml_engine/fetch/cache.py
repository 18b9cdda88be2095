"""HTTP's rules of freshness, with VoiceXML's `maxage` and `maxstale` (section 6.1.2)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

from cachetools import LRUCache

from vxml_engine.fetch.resource import Request, Resource

CACHING_HEADERS = ("age", "cache-control", "date", "etag", "expires", "last-modified", "pragma", "vary")


@dataclass(frozen=True, slots=True)
class Entry:
    resource: Resource
    headers: Mapping[str, str]
    """Those of `CACHING_HEADERS` that the response had."""
    received: float

    def serves(self, request: Request, now: float) -> bool:
        """Whether it may be used without asking the server."""
        control = directives(self.headers)
        age = now - self.received + _seconds(self.headers.get("age"))
        if "no-cache" in control or (request.maxage is not None and age >= request.maxage):
            return False
        staleness = age - self._lifetime(control)
        if staleness < 0:
            return True
        return (
            "must-revalidate" not in control
            and request.maxstale is not None
            and staleness <= request.maxstale
        )

    def conditions(self) -> dict[str, str]:
        """The headers that ask whether it is still good."""
        pairs = (("If-None-Match", "etag"), ("If-Modified-Since", "last-modified"))
        return {condition: self.headers[name] for condition, name in pairs if name in self.headers}

    def _lifetime(self, control: Mapping[str, str]) -> float:
        for name in ("max-age",) if self.resource.private else ("s-maxage", "max-age"):
            if name in control:
                return _seconds(control[name])
        expires, date = (parsedate_tz(self.headers.get(name, "")) for name in ("expires", "date"))
        # No heuristic lifetime: an edited page shows on the next call.
        return mktime_tz(expires) - (mktime_tz(date) if date else self.received) if expires else 0


def directives(headers: Mapping[str, str]) -> dict[str, str]:
    listed = f"{headers.get('cache-control', '')},{headers.get('pragma', '')}".lower().split(",")
    return {name.strip(): value.strip(' "') for name, _, value in (each.partition("=") for each in listed)}


def _seconds(value: str | None) -> float:
    return float(value) if value and value.isdecimal() else 0.0


Cache = LRUCache[object, Entry]


def new_cache(size: int) -> Cache:
    return LRUCache(size, lambda entry: len(entry.resource.body) + 1024)
