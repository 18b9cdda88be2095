"""A folder of the pages that an app's server gave, from which the app runs again without it."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import Request, Resource

INDEX = "saved-pages.json"
NOT_SAVED = "error.badfetch.notsaved"


@dataclass(frozen=True, slots=True)
class Reply:
    asked: str
    """The URL less its query, which with the fields is kept only in the digest of the request."""
    url: str
    """The same, after redirects."""
    file: str | None = None
    media_type: str | None = None
    charset: str | None = None
    error: str | None = None


class SavedPages:
    """A request that is repeated within a call may get another reply each time, so each has a list."""

    def __init__(self, folder: Path, start: str = "") -> None:
        """With `start`, it is for saving, and the folder is made."""
        self.folder, self.start = folder.resolve(), start
        self._replies: dict[str, list[Reply]] = {}
        if (index := folder / INDEX).exists():
            try:
                saved = json.loads(index.read_bytes())
                self.start = saved["start"]
                self._replies = {key: [Reply(**r) for r in row] for key, row in saved["requests"].items()}
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise Event("error.badfetch", f"damaged: {error}", Location(str(index))) from None
        if start and start != self.start:
            raise Event(
                "error.badfetch", f"holds the pages of another app, {self.start}", Location(str(folder))
            )
        if start:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)  # Pages hold what the server told a caller.

    def add(self, request: Request, repeats: int, outcome: Resource | Event) -> None:
        asked = bare(request.url)
        if isinstance(outcome, Event):
            reply = Reply(asked, asked, error=outcome.name)
        else:
            name = Path(re.sub(r"[^\w.-]", "_", urlsplit(bare(outcome.url)).path.rpartition("/")[2])[-60:])
            file = f"{name.stem or 'page'}-{hashlib.sha256(outcome.body).hexdigest()[:10]}{name.suffix}"
            if not (self.folder / file).exists():
                (self.folder / file).write_bytes(outcome.body)
            reply = Reply(asked, bare(outcome.url), file, outcome.media_type, outcome.charset)
        self._replies.setdefault(digest(request), [])[repeats : repeats + 1] = [reply]

    def write_index(self) -> None:
        requests = {key: list(map(asdict, row)) for key, row in self._replies.items()}
        draft = self.folder / f"{INDEX}.new"
        draft.write_text(json.dumps({"start": self.start, "requests": requests}, indent=1), "utf-8")
        draft.replace(self.folder / INDEX)

    def replay(self, request: Request, repeats: int) -> Resource:
        if not (row := self._replies.get(digest(request))):
            raise Event(
                NOT_SAVED, f"this request is not among those saved in {self.folder}", Location(request.url)
            )
        resource = self.read(reply := row[min(repeats, len(row) - 1)])
        return replace(resource, url=request.url.partition("#")[0]) if reply.url == reply.asked else resource

    def replies(self) -> list[tuple[str, Reply]]:
        """Each with the digest of its request."""
        return [(key, reply) for key, row in self._replies.items() for reply in dict.fromkeys(row)]

    def read(self, reply: Reply) -> Resource:
        if reply.file is None:
            raise Event(reply.error or "error.badfetch", "it failed when it was saved", Location(reply.url))
        try:
            return Resource(reply.url, self.path(reply).read_bytes(), reply.media_type, reply.charset)
        except OSError as error:
            raise Event("error.badfetch", str(error), Location(reply.url)) from None

    def path(self, reply: Reply) -> Path:
        return self.folder / Path(reply.file or "").name


def bare(url: str) -> str:
    """As in a `Location`: without the query, the fragment or a session's `;parameters`."""
    return re.split("[?#;]", url, maxsplit=1)[0]


def digest(request: Request) -> str:
    fields = [(name, value if isinstance(value, str) else None) for name, value in request.fields]
    asked = json.dumps([request.method, request.url.partition("#")[0], fields])
    return hashlib.sha256(asked.encode()).hexdigest()[:24]
