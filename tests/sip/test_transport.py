import asyncio
import socket
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress

import pytest
import trustme

from vxml_engine.sip.dialog import Dialog
from vxml_engine.sip.endpoint import Endpoint
from vxml_engine.sip.settings import SipSettings
from vxml_engine.sip.transport import Sockets
from vxml_engine.sip.uri import Uri


@asynccontextmanager
async def endpoint(**settings):
    settings = SipSettings(**{"listen": "127.0.0.1:0", **settings})
    made = Endpoint(settings, Sockets(settings))
    await made.open()
    try:
        yield made
    finally:
        await made.close()


def uri_of(server, transport):
    return Uri("sip", "", *server.network.addresses(transport)[0], f";transport={transport}")


async def options(client, flow):
    response = await client.request(Dialog.outside("sip:a@b", "sip:c@d", "sip:c@d"), flow, "OPTIONS")
    return response.status


async def was_closed(reader):
    with suppress(ConnectionError):
        return not await asyncio.wait_for(reader.read(), 30)
    return True


@pytest.fixture
def tls(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    return {
        "listen": "127.0.0.1:0",
        "certificate": str(tmp_path / "own.pem"),
        "ca_file": str(tmp_path / "ca.pem"),
    }


@pytest.mark.parametrize("transport", ["TCP", "TLS"])
async def test_idle_connections_are_limited_and_spare_one_in_use(tls, transport):
    limits = {"connections_per_peer": 5}
    async with (
        endpoint(tls=tls, limits=limits) as server,
        endpoint(tls=tls) as client,
        AsyncExitStack() as stack,
    ):
        flow = await client.network.connect(uri_of(server, transport))
        readers = []
        for _ in range(30):
            reader, writer = await asyncio.open_connection(*server.network.addresses(transport)[0])
            stack.enter_context(closing(writer))
            readers.append(reader)
        assert all([await was_closed(reader) for reader in readers[4:]])
        assert not any(reader.at_eof() for reader in readers[:4])
        assert await options(client, flow) == 200
        assert await client.network.connect(uri_of(server, transport)) is flow


async def test_a_connection_is_kept_only_while_something_uses_it():
    async with endpoint() as server, endpoint(limits={"idle_seconds": 0.1}) as client:
        flow = await client.network.connect(uri_of(server, "TCP"))
        flow.users += 1
        await asyncio.sleep(0.3)
        assert await options(client, flow) == 200
        flow.users -= 1
        await asyncio.wait_for(flow.lost.wait(), 30)
        assert await options(client, await client.network.connect(uri_of(server, "TCP"))) == 200


@pytest.mark.parametrize(
    ("settings", "data"),
    [({"limits": {"idle_seconds": 0.1}}, b"INVITE "), ({}, b"A" * 40_000), ({"peers": ["192.0.2.1"]}, b"")],
    ids=["idle", "oversized", "stranger"],
)
async def test_what_closes_a_connection(settings, data):
    async with endpoint(**settings) as server:
        reader, writer = await asyncio.open_connection(*server.network.addresses("TCP")[0])
        with closing(writer):
            writer.write(data)
            assert await was_closed(reader)


async def test_a_ping_gets_a_pong():
    async with endpoint() as server:
        reader, writer = await asyncio.open_connection(*server.network.addresses("TCP")[0])
        with closing(writer):
            writer.write(b"\r\n\r\n")
            assert await reader.readline() == b"\r\n"


async def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(OSError, match=f"{address} .*the port is taken"):
            async with endpoint(listen=address):
                pass


async def test_a_bad_certificate_file_is_named(tls):
    with pytest.raises(ValueError, match=r"sip\.tls\.certificate none\.pem"):
        async with endpoint(tls=tls | {"certificate": "none.pem"}):
            pass
