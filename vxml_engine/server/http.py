"""The HTTP side of the server: the API's routes and the console's files, behind the checks of access."""

from __future__ import annotations

import logging
import os
import ssl
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import hdrs, web

from vxml_engine.server import console
from vxml_engine.server.api import apps, calls, outbound, sessions, status
from vxml_engine.server.api.access import Access
from vxml_engine.server.api.errors import Refusal, as_json_errors
from vxml_engine.server.api.openapi import describe
from vxml_engine.server.api.routes import Ask, Route
from vxml_engine.server.api.settings import HttpSettings
from vxml_engine.server.api.tester import Tickets
from vxml_engine.server.config import ConfigError
from vxml_engine.sip.uri import join_host, split_host

if TYPE_CHECKING:
    from vxml_engine.server.server import Server

DEFAULT_PORT = 8080
MAX_JSON_BYTES = 64 * 1024
IDLE_SECONDS = 75.0
"""For a request's headers to come, as sockets are shared with calls. Most proxies give up sooner, at 60."""
ROUTES = [route for module in (apps, calls, outbound, sessions, status) for route in module.routes]
HEADERS = {
    "Content-Security-Policy": console.POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}

# aiohttp logs a malformed request with the bytes at fault, which may be a token.
_protocol_log = logging.getLogger("vxml.http.protocol")
_protocol_log.setLevel(logging.CRITICAL)


class Http:
    def __init__(self, server: Server) -> None:
        self.url = ""
        self.tickets = Tickets()
        self._server = server
        self._access = Access(server.config.http)
        self._threads = ThreadPoolExecutor(4, "api")
        application = web.Application(middlewares=[as_json_errors], client_max_size=MAX_JSON_BYTES)
        application.on_response_prepare.append(_add_headers)
        for route in ROUTES:
            application.router.add_route(route.method, route.path, partial(self._answer, route))
        application.router.add_head("/healthz", partial(self._answer, status.routes[0]))
        application.router.add_get("/api/openapi.json", self._describe)
        for path, file in console.console_files().items():
            application.router.add_get(path, partial(self._send_file, file))
        self._runner = web.AppRunner(
            application,
            access_log=None,
            logger=_protocol_log,
            keepalive_timeout=IDLE_SECONDS,
            shutdown_timeout=1,
            auto_decompress=False,
        )

    async def start(self) -> None:
        settings = self._server.config.http
        host, port = split_host(settings.listen)
        if not (settings.admin_token or settings.on_loopback):
            raise ConfigError(
                f"HTTP on {host} can be reached from other machines, so it needs a token: "
                "set admin_token under [http], or VXML_HTTP__ADMIN_TOKEN"
            )
        tls = _tls(settings)
        await self._runner.setup()
        try:
            await web.TCPSite(
                self._runner, host, DEFAULT_PORT if port is None else port, ssl_context=tls
            ).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise OSError(
                f"cannot listen for HTTP on {settings.listen}: {cause}; --http sets another"
            ) from None
        bound, port = self._runner.addresses[0][:2]
        shown = "localhost" if ip_address(bound).is_unspecified else host
        self.url = f"{'https' if tls else 'http'}://{join_host(shown, port)}"

    async def stop(self) -> None:
        await self._runner.cleanup()
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _answer(self, route: Route, request: web.Request) -> web.StreamResponse:
        role = route.role if route.role == "anyone" else self._access.role(request, route.role)
        if role != "anyone" and self._server.status == "starting":
            raise Refusal(503, "the server is starting", {hdrs.RETRY_AFTER: "1"})
        return await route.answer(Ask(self._server, request, role, self._threads))

    async def _describe(self, request: web.Request) -> web.Response:
        self._access.role(request, "read")
        return web.json_response(
            await Ask(self._server, request, "read", self._threads).blocking(describe, ROUTES)
        )

    async def _send_file(self, file: Path, request: web.Request) -> web.FileResponse:
        self._access.check_host(request)
        return console.send_file(file)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers.setdefault(hdrs.CACHE_CONTROL, "no-store")


def _tls(settings: HttpSettings) -> ssl.SSLContext | None:
    if not settings.certificate:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.certificate, settings.key, password="")
    except OSError as error:
        raise ConfigError(f"http.certificate and http.key cannot be used: {error}") from None
    return context
