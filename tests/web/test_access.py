"""Who is let in."""

import asyncio
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from aiohttp import WSServerHandshakeError
from aiohttp.test_utils import make_mocked_request
from prometheus_client import CollectorRegistry
from pydantic import ValidationError

from tests.support.web import Api
from vxml_engine.server import http
from vxml_engine.server.api.access import Access
from vxml_engine.server.api.errors import Refusal
from vxml_engine.server.api.settings import HttpSettings
from vxml_engine.server.http import ROUTES
from vxml_engine.server.settings import Config

TOKENS = {"admin_token": "clé", "read_token": "look"}
PROXIED = TOKENS | {"origins": ["https://ivr.example/"]}
PUBLIC = TOKENS | {"listen": "0.0.0.0:80"}
ADMIN = {"Authorization": "Bearer clé"}


@pytest.mark.parametrize(
    ("settings", "headers", "needed", "outcome"),
    [
        ({}, {}, "admin", "admin"),
        ({}, {"Host": "[::1]:8080"}, "admin", "admin"),
        ({}, {"Host": "LocalHost:9", "Origin": "http://localhost:9"}, "admin", "admin"),
        ({}, {"Host": "site.example:8080"}, "read", 403),
        ({}, {"Host": "site.example", "Origin": "http://site.example"}, "read", 403),
        ({}, {"Host": "127.0.0.1.site.example"}, "read", 403),
        ({}, {"Host": "["}, "read", 403),
        ({}, {"Origin": "http://site.example"}, "read", 403),
        ({}, {"Origin": "http://127.0.0.1:3000"}, "read", 403),
        ({}, {"Origin": "null"}, "read", 403),
        ({}, {"Sec-Fetch-Site": "cross-site"}, "read", 403),
        ({}, {"Sec-Fetch-Site": "same-site"}, "read", 403),
        ({}, {"X-Forwarded-For": "192.0.2.1"}, "read", 403),
        (TOKENS, {}, "read", 401),
        (TOKENS, {"Authorization": "Bearer "}, "read", 401),
        (TOKENS, {"Authorization": "Bearer cl"}, "read", 401),
        (TOKENS, {"Authorization": "bearer look"}, "read", "read"),
        (TOKENS, {"Authorization": "Bearer look"}, "admin", 403),
        (TOKENS, ADMIN, "admin", "admin"),
        (TOKENS, {"Sec-WebSocket-Protocol": f"vxml, bearer.{'clé'.encode().hex()}"}, "admin", "admin"),
        (TOKENS, {"Sec-WebSocket-Protocol": "vxml, bearer.xyz"}, "read", 401),
        (TOKENS, ADMIN | {"Host": "ivr.example"}, "read", 403),
        (PROXIED, ADMIN | {"Host": "ivr.example", "X-Forwarded-For": "192.0.2.1"}, "admin", "admin"),
        (PROXIED, ADMIN | {"Origin": "https://ivr.example"}, "admin", "admin"),
        (PUBLIC, ADMIN | {"Host": "any.example", "Origin": "https://any.example"}, "admin", "admin"),
        (PUBLIC, {"Host": "localhost"}, "read", 401),
    ],
)
def test_a_request_s_role(settings, headers, needed, outcome):
    request = make_mocked_request("GET", "/api/apps", {"Host": "127.0.0.1:8080"} | headers)
    try:
        assert Access(HttpSettings(**settings)).role(request, needed) == outcome
    except Refusal as refusal:
        assert refusal.status == outcome


@pytest.mark.parametrize(
    "settings",
    [{"read_token": "a"}, {"origins": ["https://a.example"]}, {"admin_token": "a", "read_token": "a"}],
)
def test_settings_that_would_guard_nothing_are_refused(settings):
    with pytest.raises(ValidationError, match="admin_token"):
        HttpSettings(**settings)


def test_only_health_is_open_and_only_admins_change_anything_or_make_calls():
    assert [route.path for route in ROUTES if route.role == "anyone"] == ["/healthz"]
    assert {route.role for route in ROUTES if route.method != "GET" or route.status == 101} == {"admin"}


def test_what_the_read_only_token_may_get_neither_fetches_nor_quotes_an_app():
    assert {route.path for route in ROUTES if route.role == "read"} == {
        *("/metrics", "/api/status", "/api/changes", "/api/apps", "/api/apps/{app}"),
        *("/api/calls", "/api/calls/live", "/api/calls/export", "/api/calls/{call}"),
    }


@pytest.fixture
async def bare_http(monkeypatch):
    monkeypatch.setattr(http, "IDLE_SECONDS", 0.5)
    metrics = SimpleNamespace(registry=CollectorRegistry())
    config = Config(http={"listen": "127.0.0.1:0"})
    await (listener := http.Http(SimpleNamespace(config=config, status="ok", metrics=metrics))).start()
    yield listener
    await listener.stop()


async def test_a_connection_that_brings_no_request_is_closed(bare_http):
    reader, writer = await asyncio.open_connection("127.0.0.1", bare_http.url.rpartition(":")[2])
    with closing(writer):
        writer.write(b"GET /healthz HTTP/1.1\r\n")
        assert await asyncio.wait_for(reader.read(), 30) == b""


async def test_metrics_come_while_the_database_holds_every_thread(bare_http):
    over = threading.Event()
    for _ in range(10):
        bare_http._threads.submit(over.wait)
    try:
        async with Api(bare_http.url) as api, asyncio.timeout(30):
            await api.get("/metrics")
    finally:
        over.set()


async def test_another_site_s_page_reaches_nothing(api):
    elsewhere = {"Origin": "http://site.example"}
    for route in ROUTES:
        if route.role != "anyone":
            path = route.path.format(app="pin", version=1, call="1")
            await api.send(route.method, path, 403, headers=elsewhere)
            await api.send(route.method, path, 403, headers={"Host": "site.example"})
    await api.get("/", 403, headers={"Host": "site.example"})
    with pytest.raises(WSServerHandshakeError, match="403"):
        await api.http.ws_connect("/api/apps/pin/chat", headers=elsewhere)


async def test_every_reply_forbids_framing_and_foreign_content(api):
    for path in ("/", "/console/main.js", "/api/apps/pin/graph", "/api/absent"):
        async with api.http.get(path) as response:
            policy = response.headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
            assert "unsafe" not in policy
