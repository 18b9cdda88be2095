"""The HTTP side of the server."""

from __future__ import annotations

import os
from ipaddress import ip_address
from typing import TYPE_CHECKING

from aiohttp import web

from vxml_engine.server.config import ConfigError
from vxml_engine.sip.uri import join_host, split_host

if TYPE_CHECKING:
    from vxml_engine.server.server import Server

DEFAULT_PORT = 8080


class Http:
    def __init__(self, server: Server) -> None:
        self.url = ""
        self._server = server
        application = web.Application()
        application.router.add_get("/healthz", self._health)
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)

    async def start(self) -> None:
        settings = self._server.config.http
        host, port = split_host(settings.listen)
        if not (settings.admin_token or _is_loopback(host)):
            raise ConfigError(
                f"HTTP on {host} can be reached from other machines, so it needs a token: "
                "set admin_token under [http], or VXML_HTTP__ADMIN_TOKEN"
            )
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, host, DEFAULT_PORT if port is None else port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise OSError(
                f"cannot listen for HTTP on {settings.listen}: {cause}; --http sets another"
            ) from None
        self.url = f"http://{join_host(host, self._runner.addresses[0][1])}"

    async def stop(self) -> None:
        await self._runner.cleanup()

    async def _health(self, request: web.Request) -> web.Response:
        status = self._server.status
        body = {"status": status, "calls": len(self._server.calls.live)}
        return web.json_response(body, status=200 if status == "ok" else 503)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
