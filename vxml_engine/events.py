"""VoiceXML events (section 5.2) as exceptions: how every layer reports a fault that an app may catch."""

from __future__ import annotations

from typing import NamedTuple


class Location(NamedTuple):
    url: str
    line: int | None = None

    def __str__(self) -> str:
        place = self.url
        if place.startswith("file:"):
            from urllib.parse import urlsplit
            from urllib.request import url2pathname

            place = url2pathname(urlsplit(place).path)
        return f"{place}:{self.line}" if self.line else place


class Event(Exception):
    """A named event, such as `error.badfetch`, with its cause and the place it comes from."""

    def __init__(self, name: str, cause: str = "", where: Location | None = None) -> None:
        super().__init__(name, cause, where)
        self.name = name
        self.cause = cause
        self.where = where

    def __str__(self) -> str:
        cause = self.cause or self.name
        return f"{self.where}: {cause}" if self.where else cause


class Fatal(Event):
    """A limit was passed. No handler may catch this, or a runaway app could go on running away."""
