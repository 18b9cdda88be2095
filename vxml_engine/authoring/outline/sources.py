"""Reading an app's files without acting on it: only GETs without data, and only where a call may go."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlsplit

from vxml_engine.authoring.pages import bare, digest
from vxml_engine.authoring.target import Target
from vxml_engine.events import Event, Location
from vxml_engine.fetch.files import to_path
from vxml_engine.fetch.resource import Request, Resource
from vxml_engine.interpreter.resources import resolve

UNEXAMINED = "unexamined"
"""The name of the event for what may well be there in a call, but cannot be looked at now."""
MAX_REQUESTS = 2000

_VOICEXML = re.compile(rb"<(?:\w+:)?vxml[\s>]", re.IGNORECASE)
_TEMPLATES = (".asp", ".aspx", ".cfm", ".cgi", ".erb", ".jsp", ".php", ".pl", ".txml")


class Sources:
    def __init__(self, target: Target, offline: bool = False) -> None:
        self.fetcher = target.fetcher()
        self.hosts: set[str] = set()
        """Those that the app names, other than its own."""
        self.saved_as: dict[bytes, str] = {}
        self._own_host = urlsplit(target.app.url).netloc
        self._offline = offline or target.replay is not None
        self._requests = 0
        self._fetched: dict[str, Resource | Event] = {}
        self._known: dict[str, dict[bytes, Resource]] = defaultdict(dict)
        """What calls were given: by the digest of the request, and by the address less its query."""
        for (request, body), resource in (target.seen or {}).items():
            if not resource.url.startswith("file:"):
                self._known[request][body] = self._known[bare(resource.url)][body] = resource
        for request, reply in target.replay.replies() if target.replay else ():
            if reply.file and target.replay:
                body = (resource := target.replay.read(reply)).body
                self._known[request][body] = self._known[reply.asked][body] = resource
                self.saved_as[body] = str(target.replay.path(reply))

    def known_documents(self) -> list[Resource]:
        """Those that calls were given."""
        return [each for row in self._known.values() for each in row.values() if is_voicexml(each.body)]

    def resolve(self, base: str, reference: str) -> str:
        url = resolve(base, reference)
        if reference.startswith("/") and url.startswith("file:") and not to_path(url).exists():
            raise Event(UNEXAMINED, f"{reference} is found only when the app comes from its server")
        return url

    async def get(self, url: str) -> Resource:
        return (await self.variants(url))[0]

    async def variants(self, url: str, sends_data: bool = False) -> list[Resource]:
        """A server may give many pages for one address."""
        rewritten = self.fetcher.policy.rewrite(url)
        remote = rewritten.lower().startswith(("http://", "https://"))
        if remote and rewritten == url and (host := _host(url)) and urlsplit(url).netloc != self._own_host:
            self.hosts.add(host)
        keys = [] if sends_data else [digest(Request(url))]
        if sends_data or "?" not in url:  # Some servers have one address for all pages, and a query for each.
            keys.append(bare(url))
        if known := next(filter(None, map(self._known.get, keys)), None):
            return list(known.values())
        if remote and (self._offline or sends_data or not self._is_allowed(rewritten)):
            raise Event(UNEXAMINED)
        if sends_data and _is_for_a_server(rewritten):
            raise Event(UNEXAMINED, "no such file, so the app must come from its server", Location(url))
        if url not in self._fetched:
            self._fetched[url] = await self._fetch(url, remote)
        if isinstance(outcome := self._fetched[url], Event):
            raise Event(outcome.name, outcome.cause, outcome.where or Location(url))
        return [outcome]

    async def _fetch(self, url: str, remote: bool) -> Resource | Event:
        self._requests += remote
        if remote and self._requests > MAX_REQUESTS:
            return Event(UNEXAMINED, f"not examined, as {MAX_REQUESTS} other addresses were")
        try:
            resource = await self.fetcher.get(url)
        except Event as event:
            return event
        if not remote and bare(url).lower().endswith(_TEMPLATES) and not _is_plain(resource):
            return Event(UNEXAMINED, "a template: check the app's URL, or its saved pages", Location(url))
        return resource

    def _is_allowed(self, url: str) -> bool:
        try:
            self.fetcher.policy.check(url)
        except Event:
            return not _host(url)  # A malformed address is refused again, as a fault.
        return True


def _is_plain(resource: Resource) -> bool:
    """Whether it is a finished page in spite of its name, as one that was downloaded is."""
    return not (resource.url.endswith(".txml") or re.search(rb"<%|<\?php|<\?=|<cf|\$\{|^#!", resource.body))


def _is_for_a_server(url: str) -> bool:
    path = to_path(url) if url.startswith("file:") else None
    return path is not None and path.suffix.lower() in ("", ".do", *_TEMPLATES) and not path.exists()


def _host(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


def is_voicexml(body: bytes) -> bool:
    return _VOICEXML.search(body[:8192].replace(b"\0", b"")) is not None


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    """At any depth, outside hidden folders."""
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "node_modules":
            continue
        if path.is_dir():
            found += [] if path.is_symlink() else files_in(path, *suffixes)
        elif path.suffix.lower() in suffixes and path.is_file():
            found.append(path)
    return found


def documents_in(folder: Path) -> list[Path]:
    files = files_in(folder, ".vxml", ".xml", *_TEMPLATES)
    return [each for each in files if each.suffix.lower() == ".vxml" or is_voicexml(each.read_bytes())]
