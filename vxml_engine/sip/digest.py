"""Digest authentication, both ways (RFC 3261 section 22, RFC 7616, RFC 8760)."""

from __future__ import annotations

import hashlib
import hmac
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from cachetools import TTLCache

from vxml_engine.sip.headers import number, parameters, quoted
from vxml_engine.sip.message import Request, Response

NONCE_SECONDS = 60

_HASHES = {"md5": "md5", "sha-256": "sha256", "sha-512-256": "sha512_256"}
_HEADERS = {401: ("www-authenticate", "Authorization"), 407: ("proxy-authenticate", "Proxy-Authorization")}
_UNQUOTED = ("algorithm", "qop", "nc")


def compute(values: Mapping[str, str], password: str, method: str) -> str:
    """The `response` that goes with the other values of an Authorization header."""
    algorithm = values.get("algorithm", "md5").lower()

    def digest(*parts: str) -> str:
        text = ":".join(parts).encode("utf-8", "surrogateescape")
        return hashlib.new(_HASHES[algorithm.removesuffix("-sess")], text).hexdigest()

    secret = digest(values["username"], values["realm"], password)
    if algorithm.endswith("-sess"):
        secret = digest(secret, values["nonce"], values["cnonce"])
    protection = (values["nc"], values["cnonce"], values["qop"]) if "qop" in values else ()
    return digest(secret, values["nonce"], *protection, digest(method, values["uri"]))


def _digests(headers: list[str]) -> list[dict[str, str]]:
    return [parameters(value[7:], ",") for value in headers if value[:7].lower() == "digest "]


@dataclass(frozen=True, slots=True)
class Credentials:
    username: str
    password: str = field(repr=False)

    def answer(self, request: Request, response: Response, given: dict[str, str]) -> bool:
        """Put into `given` the header that meets the response's challenge, if trying again could help."""
        if response.status not in _HEADERS:
            return False
        asking, answering = _HEADERS[response.status]
        for challenge in _digests(response.headers.get(asking, [])):
            if answering in given and challenge.get("stale", "").lower() != "true":
                return False
            values: dict[str, str] = {
                name: challenge[name]
                for name in ("realm", "nonce", "opaque", "algorithm")
                if name in challenge
            }
            values |= {"username": self.username, "uri": request.target}
            if "auth" in parameters(challenge.get("qop", ""), ","):
                values |= {"qop": "auth", "nc": "00000001", "cnonce": secrets.token_hex(8)}
            try:
                values["response"] = compute(values, self.password, request.method)
            except KeyError:  # An algorithm that we lack; the next challenge may do.
                continue
            pairs = (
                f"{name}={value if name in _UNQUOTED else quoted(value)}" for name, value in values.items()
            )
            given[answering] = "Digest " + ", ".join(pairs)
            return True
        return False


class Authenticator:
    """Nonces are signed instead of stored, so that a stranger's requests take no memory."""

    def __init__(self, realm: str, passwords: Mapping[str, str], clock: Callable[[], float]) -> None:
        self._realm = realm
        self._passwords = passwords
        self._clock = clock
        self._key = secrets.token_bytes(32)
        self._used: TTLCache[str, bool] = TTLCache(100_000, NONCE_SECONDS + 1, clock)

    def challenge(self, source: str, stale: bool = False) -> tuple[str, str]:
        nonce = self._sign(f"{int(self._clock())}.{secrets.token_hex(6)}", source)
        value = f'Digest realm={quoted(self._realm)}, nonce="{nonce}", algorithm=MD5, qop="auth"'
        return "WWW-Authenticate", value + ", stale=true" * stale

    def verify(self, request: Request, source: str) -> Literal["good", "absent", "stale", "wrong"]:
        offered = _digests(request.headers.get("authorization", []))
        if not (values := next((each for each in offered if each.get("realm") == self._realm), None)):
            return "absent"
        # The nonce first: it shows that the source is not forged, so wrong guesses can be held against it.
        nonce = values.get("nonce", "")
        stamp = nonce.rpartition(".")[0]
        age = self._clock() - (number(stamp.partition(".")[0]) or 0)
        if not _same(self._sign(stamp, source), nonce) or age > NONCE_SECONDS:
            return "stale"
        try:
            expected = compute(values, self._passwords[values["username"]], request.method)
        except KeyError:
            return "wrong"
        if not _same(expected, values.get("response", "").lower()):
            return "wrong"
        if expected in self._used:
            return "stale"
        self._used[expected] = True
        return "good"

    def _sign(self, stamp: str, source: str) -> str:
        signature = hmac.digest(self._key, ascii((stamp, source)).encode(), "sha256")
        return f"{stamp}.{signature[:12].hex()}"


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(ascii(one), ascii(other))
