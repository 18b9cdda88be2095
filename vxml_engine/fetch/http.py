"""One call's HTTP client: its cookies and private cache, over connections and a cache that calls share."""

from __future__ import annotations

import asyncio
import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import urlencode

import aiohttp
from yarl import URL

from vxml_engine.events import Event, Location
from vxml_engine.fetch.cache import CACHING_HEADERS, Entry, directives, new_cache
from vxml_engine.fetch.policy import Policy
from vxml_engine.fetch.resource import MAX_BYTES, MULTIPART, Network, Request, Resource, Upload

MAX_REDIRECTS = 10

_REDIRECTS = (301, 302, 303, 307, 308)
_shared = new_cache(4 * MAX_BYTES)
_clients: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}


class HttpClient:
    def __init__(self, policy: Policy, network: Network, clock: Callable[[], float] = time.time) -> None:
        self._policy = policy
        self._network = network
        self._clock = clock
        self._cookies: aiohttp.CookieJar | None = None
        self._private = new_cache(4 * 1024 * 1024)

    async def fetch(self, request: Request) -> Resource:
        try:
            async with asyncio.timeout(request.timeout):
                return await self._follow(request)
        except TimeoutError:
            cause = f"no complete reply within the fetchtimeout of {request.timeout:g} s"
        except aiohttp.ClientConnectorError as error:
            cause = f"cannot connect to {error.host}:{error.port}: {error.__cause__ or error.os_error}"
        except (aiohttp.ClientError, OSError, ValueError) as error:
            cause = f"the request failed: {type(error).__name__}"  # Their messages quote the query.
        raise Event("error.badfetch", cause, Location(request.url))

    def amend(self, url: str, headers: Mapping[str, str]) -> None:
        """Apply a document's `<meta http-equiv>` to its cached copy."""
        key = (self._network, URL(url))
        for store in (self._private, _shared):
            if entry := store.pop(key, None):
                entry = replace(entry, headers={**entry.headers, **headers})
                if not directives(headers).keys() & {"no-store", "private"}:
                    store[key] = entry

    async def _follow(self, request: Request) -> Resource:
        url = URL(request.url).with_fragment(None)
        if request.method == "GET" and request.fields:
            separator = "&" if url.raw_query_string else "?"
            url = URL(f"{url}{separator}{_form_encoded(request)}", encoded=True)
        private = request.method != "GET"
        for _ in range(MAX_REDIRECTS + 1):
            private = private or bool(url.raw_query_string)
            outcome = await self._exchange(url, request, private)
            if isinstance(outcome, Resource):
                return outcome
            status, location = outcome
            url = URL(self._policy.rewrite(str(url.join(URL(location))))).with_fragment(None)
            if url.scheme not in ("http", "https"):
                raise Event("error.badfetch", "redirected away from HTTP", Location(request.url))
            self._policy.check(str(url))
            if status < 307:
                request = replace(request, method="GET", fields=())
        raise Event("error.badfetch", f"more than {MAX_REDIRECTS} redirects", Location(request.url))

    async def _exchange(self, url: URL, request: Request, private: bool) -> Resource | tuple[int, str]:
        """The resource, or the status and target of a redirect."""
        headers = self._headers(url, request)
        private = private or "Cookie" in headers or url.user is not None
        key = (self._network, url)
        entry = None
        if request.method == "GET":
            entry = self._private.get(key) or (None if private else _shared.get(key))
            if entry and entry.serves(request, self._clock()):
                return replace(entry.resource, cached=True)
        else:
            self._private.pop(key, None)
            _shared.pop(key, None)
        async with _client().request(
            request.method,
            url,
            headers=headers | (entry.conditions() if entry else {}),
            data=_body(request) if request.method == "POST" else None,
            allow_redirects=False,
            proxy=self._network.proxy,
            ssl=_tls(self._network) if url.scheme == "https" else True,
        ) as response:
            if "Set-Cookie" in response.headers:
                private = True
                if self._cookies is None:  # Unsafe means only that a bare IP address may set cookies.
                    self._cookies = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
                self._cookies.update_cookies(response.cookies, url)
            if response.status in _REDIRECTS and "Location" in response.headers:
                return response.status, response.headers["Location"]
            caching = {
                name: ", ".join(response.headers.getall(name))
                for name in CACHING_HEADERS
                if name in response.headers
            }
            if entry and response.status == 304:
                resource, caching = entry.resource, {**entry.headers, **caching}
            else:
                resource = await _read(response, str(url))
        control = directives(caching)
        if private or control.keys() & {"private", "no-store"} or "*" in caching.get("vary", ""):
            resource = replace(resource, private=True)
        if request.method == "GET" and "no-store" not in control:
            with suppress(ValueError):  # Too large for the cache.
                (self._private if resource.private else _shared)[key] = Entry(
                    resource, caching, self._clock()
                )
        return resource

    def _headers(self, url: URL, request: Request) -> dict[str, str]:
        headers = {}
        if self._cookies is not None and (cookies := self._cookies.filter_cookies(url)):
            headers["Cookie"] = "; ".join(f"{name}={cookie.coded_value}" for name, cookie in cookies.items())
        limits = (("max-age", request.maxage), ("max-stale", request.maxstale))
        if control := ", ".join(f"{name}={limit:.0f}" for name, limit in limits if limit is not None):
            headers["Cache-Control"] = control
        return headers


async def _read(response: aiohttp.ClientResponse, url: str) -> Resource:
    if not 200 <= response.status < 300:
        raise Event(f"error.badfetch.http.{response.status}", f"HTTP status {response.status}", Location(url))
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if max(len(body), response.content_length or 0) > MAX_BYTES:
            raise Event("error.badfetch", f"larger than {MAX_BYTES >> 20} MB", Location(url))
    media_type = response.content_type if "Content-Type" in response.headers else None
    return Resource(url, bytes(body), media_type, response.charset)


def _form_encoded(request: Request) -> str:
    return urlencode([(name, v.data if isinstance(v, Upload) else v) for name, v in request.fields])


def _body(request: Request) -> Any:
    if request.enctype == "application/json":
        return aiohttp.JsonPayload({name: value for name, value in request.fields if isinstance(value, str)})
    if request.enctype != MULTIPART:
        return aiohttp.BytesPayload(_form_encoded(request).encode(), content_type=request.enctype)
    form = aiohttp.MultipartWriter("form-data")
    for name, value in request.fields:
        part = form.append(value.data if isinstance(value, Upload) else value)
        # Simple parsers on app servers expect the disposition first, and a type only on files.
        del part.headers["Content-Type"]
        if isinstance(value, Upload):
            filename = name + (".wav" if "wav" in value.media_type else "")
            part.set_content_disposition("form-data", name=name, filename=filename)
            part.headers["Content-Type"] = value.media_type
        else:
            part.set_content_disposition("form-data", name=name)
    return form


@cache
def _tls(network: Network) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if network.ca_file:
        context.load_verify_locations(network.ca_file)
    if network.client_certificate:
        context.load_cert_chain(network.client_certificate, network.client_key)
    return context


def _client() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _clients:
        _clients[loop] = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),  # One stalled app server must not starve the others.
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "vxml-engine"},
            timeout=aiohttp.ClientTimeout(),
        )
    return _clients[loop]


async def close_connections() -> None:
    """Close the connections that this event loop's calls shared."""
    if client := _clients.pop(asyncio.get_running_loop(), None):
        await client.close()
