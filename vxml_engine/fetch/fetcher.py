"""One call's way to files and servers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from vxml_engine.fetch.files import as_saved, read_file
from vxml_engine.fetch.policy import Policy
from vxml_engine.fetch.resource import Network, Request, Resource

if TYPE_CHECKING:
    from vxml_engine.fetch.http import HttpClient


class Fetcher:
    """Failures are raised as `error.badfetch`. A program that makes one call uses it in `async with`;
    a server keeps its connections open between calls, and runs `http.close_connections` when it stops."""

    def __init__(self, policy: Policy, network: Network | None = None) -> None:
        self.policy = policy
        self._network = network or Network()
        self._http: HttpClient | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._http:
            from vxml_engine.fetch.http import close_connections

            await close_connections()

    async def get(self, url: str) -> Resource:
        return await self.fetch(Request(url))

    async def fetch(self, request: Request) -> Resource:
        url = self.policy.rewrite(request.url).partition("#")[0]
        if url.startswith("file:"):
            url = as_saved(url)
            self.policy.check(url)
            return read_file(url)
        self.policy.check(url)
        if self._http is None:
            from vxml_engine.fetch.http import HttpClient  # aiohttp takes longer to import than all the rest.

            self._http = HttpClient(self.policy, self._network)
        return await self._http.fetch(replace(request, url=url))

    def amend(self, url: str, headers: Mapping[str, str]) -> None:
        """Apply a document's `<meta http-equiv>` to its cached copy."""
        if self._http:
            self._http.amend(url, headers)
