"""The app that a tool works on, and how a tester's call fetches its pages."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from vxml_engine.authoring.pages import INDEX, SavedPages, digest
from vxml_engine.events import Event, Location
from vxml_engine.fetch.fetcher import Fetcher
from vxml_engine.fetch.resource import Request, Resource
from vxml_engine.interpreter.session import fetcher_for
from vxml_engine.interpreter.settings import App, locate

Intercept = Callable[[Request], Resource | None]
"""May answer a request, or fail it by raising an `Event`, before it is sent."""


class TesterFetcher(Fetcher):
    target: Target
    intercept: Intercept | None = None
    repeats: Counter[str]

    async def fetch(self, request: Request) -> Resource:
        resource = (self.intercept and self.intercept(request)) or await self._fetch(request)
        if self.target.seen is not None:
            self.target.seen.setdefault((digest(request), resource.body), resource)
        return resource

    async def _fetch(self, request: Request) -> Resource:
        replay, saving = self.target.replay, self.target.saving
        if not (replay or saving):
            return await super().fetch(request)
        repeats = self.repeats[key := digest(request)]
        self.repeats[key] += 1
        if replay:
            return replay.replay(request, repeats)
        assert saving
        try:
            resource = await super().fetch(request)
        except Event as event:
            if event.name.startswith("error.badfetch.http."):  # Only that is the server's own answer.
                saving.add(request, repeats, event)
            raise
        saving.add(request, repeats, resource)
        return resource


@dataclass
class Target:
    app: App
    location: str = ""
    """As it was typed."""
    replay: SavedPages | None = None
    saving: SavedPages | None = None
    seen: dict[tuple[str, bytes], Resource] | None = field(default=None, repr=False)
    """Given a dictionary, calls put in it all that they fetch, by the digest of the request and the body."""

    def fetcher(self, intercept: Intercept | None = None, app: App | None = None) -> TesterFetcher:
        fetcher = fetcher_for(app or self.app, TesterFetcher)
        assert isinstance(fetcher, TesterFetcher)
        fetcher.target, fetcher.intercept, fetcher.repeats = self, intercept, Counter()
        return fetcher


def _unrestricted(name: str, url: str) -> App:
    return App(name, url, allow_transfers=("*",))


class Targets:
    """Finds each app once. Leaving it completes the folder of saved pages."""

    def __init__(
        self,
        allow_hosts: Iterable[str] = (),
        configure: Callable[[str, str], App] | None = None,
        save_pages: Path | None = None,
    ) -> None:
        """`configure` gives the settings for an app's name and URL."""
        self.found: dict[str, Target] = {}
        self._allow_hosts, self._configure, self._save_pages = (
            allow_hosts,
            configure or _unrestricted,
            save_pages,
        )
        self._saving: SavedPages | None = None

    def __enter__(self) -> Targets:
        return self

    def __exit__(self, *_: object) -> None:
        if self._saving:
            self._saving.write_index()

    def get(self, location: str) -> Target:
        """`location` is a file, a folder, a URL, or a folder of saved pages."""
        if location not in self.found:
            replay = SavedPages(Path(location)) if _is_saved(location) else None
            try:
                name, url = locate(replay.start if replay else location)
            except ValueError as error:
                raise Event("error.badfetch", f"malformed URL: {error}", Location(location)) from None
            app = self._configure(name, url)
            app = replace(app, allow_hosts=(*app.allow_hosts, *self._allow_hosts))
            self.found[location] = Target(app, location, replay, None if replay else self._pages_for(app))
        return self.found[location]

    def _pages_for(self, app: App) -> SavedPages | None:
        if self._save_pages:
            self._saving = self._saving or SavedPages(self._save_pages, app.url)
            if self._saving.start != app.url:
                raise Event("error.badfetch", f"{self._save_pages} can hold the pages of only one app")
        return self._saving


def _is_saved(location: str) -> bool:
    return "://" not in location and Path(location, INDEX).is_file()


@asynccontextmanager
async def connections() -> AsyncIterator[None]:
    """Around many calls, which share their connections to servers."""
    try:
        yield
    finally:
        if http := sys.modules.get("vxml_engine.fetch.http"):
            await http.close_connections()


def shown(place: object) -> str:
    """A place or a message, with any path in it relative to the working folder."""
    text = printable(str(place))
    return text.replace(str(Path.cwd() / "_")[:-1], "") if Path.cwd().name else text


def printable(text: str) -> str:
    """An app's text may hold what a terminal would obey, and XML forbids."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
