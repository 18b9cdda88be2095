"""Two nodes on one PostgreSQL, behind tokens and HTTPS."""

import os
import ssl
from contextlib import ExitStack

import aiohttp
import trustme

from tests.support.postgres import postgres  # noqa: F401
from tests.support.served import Served
from tests.support.web import Api, edition, soon
from vxml_engine.server.http import ROUTES


async def test_nodes_share_deployments_and_calls_and_outlast_the_database(postgres, tmp_path):  # noqa: F811
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    settings = {
        "VXML_RECORDS__URL": postgres.new_database(),
        "VXML_HTTP__ADMIN_TOKEN": "change",
        "VXML_HTTP__READ_TOKEN": "look",
        "VXML_HTTP__CERTIFICATE": str(tmp_path / "site.pem"),
        "VXML_WORKERS": "1",
    }

    def node(name):
        (tmp_path / name).mkdir(exist_ok=True)
        return Served(tmp_path / name, env=os.environ | settings | {"VXML_NODE": name})

    def client(server, token):
        return Api(server.http, token, connector=aiohttp.TCPConnector(ssl=trust))

    async def serves(api, version):
        async def switched():
            return [app["version"] for app in (await api.get("/api/apps"))["apps"]] == [version]

        await soon(switched)

    async def live(api):
        return (await api.get("/api/calls/live"))["calls"]

    with node("east") as east_node, node("west") as west_node:
        async with (
            client(east_node, "change") as east,
            client(west_node, "change") as west,
            client(east_node, "look") as reader,
            client(east_node, None) as stranger,
        ):
            for route in ROUTES:
                path = route.path.format(app="shop", version=1, call="1")
                await stranger.send(route.method, path, 200 if route.role == "anyone" else 401)
                if route.role == "admin":
                    await reader.send(route.method, path, 403)

            await east.deploy("shop", edition("first"))
            await east.deploy("shop", edition("second"))
            await serves(west, 2)
            assert await west.edition_of("shop") == "second"
            await west.post("/api/apps/shop/rollback")
            await serves(east, 1)
            assert await east.edition_of("shop") == "first"

            async with west.socket("/api/apps/shop/chat") as chat:
                await chat.until("listen")

                async def seen_from_the_east():
                    return [call["node"] for call in await live(reader) if call["id"] == chat.call_id]

                assert await soon(seen_from_the_east) == ["west"]
                assert (await reader.get(f"/api/calls/{chat.call_id}"))["events"] is None
                await east.post(f"/api/calls/{chat.call_id}/end", 202)
                assert (await chat.until("end"))["reason"] == "ended_by_admin"
            assert (await reader.finished(chat.call_id))["events"]

    with ExitStack() as outage:
        postgres.stop()
        outage.callback(postgres.start)
        with node("west") as west_node:
            async with client(west_node, "change") as west, west.socket("/api/apps/shop/chat") as chat:
                await chat.until("listen")
                listed = await west.get("/api/calls/live")
                assert ([call["id"] for call in listed["calls"]], listed["complete"]) == (
                    [chat.call_id],
                    False,
                )
                await west.get("/api/calls", 503)
                await west.get("/api/calls/export", 503)
                await west.deploy("shop", edition("third"), 503)
                await chat.send("/dtmf 1")
                assert (await chat.until("end"))["value"] == "first"
                outage.close()
                await soon(lambda: _is_back(west))
                assert (await west.finished(chat.call_id))["version"] == 1


async def _is_back(api):
    return (await api.get("/api/calls/live"))["complete"]
