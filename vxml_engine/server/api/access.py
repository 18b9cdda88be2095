"""Who may ask: tokens, and the checks that keep other sites' pages out of a server that has none."""

from __future__ import annotations

import hmac
from typing import Literal
from urllib.parse import urlsplit

from aiohttp import hdrs, web

from vxml_engine.server.api.errors import Refusal
from vxml_engine.server.api.settings import HttpSettings, is_loopback

Role = Literal["anyone", "read", "admin"]
TOKEN_PROTOCOL = "bearer."
"""A browser cannot give a WebSocket headers, so it offers a subprotocol: this, and the token in hex."""
_PROXIED = (hdrs.FORWARDED, hdrs.X_FORWARDED_FOR, hdrs.X_FORWARDED_HOST, "X-Real-IP")


class Access:
    def __init__(self, settings: HttpSettings) -> None:
        self._on_loopback = settings.on_loopback
        self._origins = {origin.lower().rstrip("/") for origin in settings.origins}
        self._hosts = {_host(origin) for origin in self._origins}
        tokens = zip(("admin", "read"), (settings.admin_token, settings.read_token), strict=True)
        self._tokens = {role: token.get_secret_value().encode() for role, token in tokens if token}

    def check_host(self, request: web.Request) -> None:
        """Another site's name may resolve to loopback, which would make its pages ours (DNS rebinding)."""
        host = _host("//" + request.headers.get(hdrs.HOST, "localhost"))
        if self._on_loopback and not (is_loopback(host) or host in self._hosts):
            raise Refusal(403, "this server answers to localhost only; http.origins adds a proxy's name")

    def role(self, request: web.Request, needed: Role) -> Role:
        """The role of the request, if that is enough."""
        self.check_host(request)
        self._check_origin(request)
        if not self._tokens:
            if any(name in request.headers for name in _PROXIED):
                raise Refusal(403, "behind a proxy this server needs a token: set http.admin_token")
            return "admin"
        given = _token(request)
        roles = [role for role, token in self._tokens.items() if hmac.compare_digest(given, token)]
        if not roles:
            cause = "the token is wrong" if given else "send a token, as `Authorization: Bearer TOKEN`"
            raise Refusal(401, cause, headers={hdrs.WWW_AUTHENTICATE: "Bearer"})
        if needed == "admin" and "admin" not in roles:
            raise Refusal(403, "this needs the admin token, and yours is read-only")
        return "admin" if "admin" in roles else "read"

    def _check_origin(self, request: web.Request) -> None:
        if (origin := request.headers.get(hdrs.ORIGIN, "").lower()) in self._origins:
            return
        # A link or an image sends no Origin. `none` is an address that the person typed.
        site = request.headers.get("Sec-Fetch-Site", "none")
        if site not in ("none", "same-origin") or (
            origin and origin.partition("://")[2] != request.host.lower()
        ):
            raise Refusal(
                403, "another site's page may not use this server; http.origins adds a proxy's address"
            )


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _token(request: web.Request) -> bytes:
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip().encode(errors="surrogateescape")
    offered = request.headers.get(hdrs.SEC_WEBSOCKET_PROTOCOL, "").partition(TOKEN_PROTOCOL)[2]
    try:
        return bytes.fromhex(offered.partition(",")[0])
    except ValueError:
        return b""
