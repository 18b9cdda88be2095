"""The Network made of real sockets: UDP, TCP and TLS, on IPv4 and IPv6 (RFC 3261 section 18)."""

from __future__ import annotations

import asyncio
import socket
import ssl
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, cast

from vxml_engine.sip.backlog import waited
from vxml_engine.sip.connection import Connection
from vxml_engine.sip.flow import Flow, Receiver, port_of, transport_of
from vxml_engine.sip.listeners import Listeners, client_context, server_context
from vxml_engine.sip.settings import SipSettings
from vxml_engine.sip.tasks import Tasks
from vxml_engine.sip.uri import Uri

CONNECT_SECONDS = 5.0


class Datagrams(asyncio.DatagramProtocol):
    def __init__(self, receiver: Receiver) -> None:
        self._receiver = receiver

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.socket = cast(asyncio.DatagramTransport, transport)
        self.address: tuple[str, int] = transport.get_extra_info("sockname")[:2]

    def datagram_received(self, data: bytes, addr: tuple[Any, ...]) -> None:
        with suppress(OSError):  # There is no route back.
            self._receiver(data, DatagramFlow(self, addr[:2]))


class DatagramFlow(Flow):
    def __init__(self, datagrams: Datagrams, remote: tuple[str, int]) -> None:
        super().__init__("UDP", _facing(datagrams.address, remote[0]), remote)
        self._datagrams = datagrams

    def send(self, data: bytes) -> None:
        if not self._datagrams.socket.is_closing():
            self._datagrams.socket.sendto(data, self.remote)

    def toward(self, port: int) -> Flow:
        return self if port == self.remote[1] else DatagramFlow(self._datagrams, (self.remote[0], port))

    def waited(self) -> float:
        return waited(self._datagrams.socket.get_extra_info("socket").fileno())


class Sockets:
    def __init__(self, settings: SipSettings) -> None:
        self._listeners = Listeners()
        self._settings = settings
        self._datagrams: list[Datagrams] = []
        self._dialled: dict[tuple[str, str, int], Connection] = {}
        self._accepted: Counter[str] = Counter()
        self._tasks = Tasks()

    async def open(self, receiver: Receiver, admits: Callable[[str], bool]) -> None:
        self._receiver, self._admits = receiver, admits
        self._loop = asyncio.get_running_loop()
        context = server_context(self._settings.tls)
        self._listeners.bind(self._settings)
        for each in self._listeners.sockets["UDP"]:
            _, datagrams = await self._loop.create_datagram_endpoint(lambda: Datagrams(receiver), sock=each)
            self._datagrams.append(datagrams)
        for transport in ("TCP", "TLS"):
            for each in self._listeners.sockets[transport]:
                self._tasks.spawn(self._accept(each, context if transport == "TLS" else None))

    async def close(self) -> None:
        await self._tasks.cancel()
        for datagrams in self._datagrams:
            datagrams.socket.close()
        await asyncio.sleep(0)  # The loop lets go of its sockets in its next turn.
        self._listeners.close()

    def addresses(self, transport: str) -> list[tuple[str, int]]:
        return self._listeners.addresses(transport)

    async def resolve(self, uri: Uri) -> list[tuple[str, int]]:
        try:
            found = socket.getaddrinfo(
                uri.host, port_of(uri), type=socket.SOCK_DGRAM, flags=socket.AI_NUMERICHOST
            )
        except UnicodeError:
            raise OSError(f"{uri.host} is not a host name") from None
        except socket.gaierror:
            found = await self._loop.getaddrinfo(uri.host, port_of(uri), type=socket.SOCK_DGRAM)
        return [(str(each[4][0]), int(each[4][1])) for each in found]

    async def connect(self, uri: Uri) -> Flow:
        transport = transport_of(uri)
        if transport not in self._listeners.sockets:
            raise OSError(f"the transport {transport} is not supported")
        if (known := self._dialled.get((transport, uri.host, port_of(uri)))) and not known.closed:
            return known
        problem = OSError(f"no address in sip.listen can reach {uri.host}")
        async with asyncio.timeout(2 * CONNECT_SECONDS):
            for remote in await self.resolve(uri):
                if not (local := self._listeners.facing(transport, remote[0])):
                    continue
                try:
                    if transport == "UDP":
                        return DatagramFlow(next(d for d in self._datagrams if d.address == local), remote)
                    return await self._dial(transport, uri, _facing(local, remote[0]), remote)
                except OSError as error:
                    problem = error
        raise problem

    async def _dial(self, transport: str, uri: Uri, local: tuple[str, int], remote: tuple[str, int]) -> Flow:
        connection = Connection(transport, local, remote, self._receiver, self._settings.limits.idle_seconds)
        tls: dict[str, Any] = {}
        if transport == "TLS":
            tls = {"ssl": client_context(self._settings.tls), "server_hostname": uri.host}
        async with asyncio.timeout(CONNECT_SECONDS):
            await self._loop.create_connection(lambda: connection, *remote, local_addr=(local[0], 0), **tls)
        key = transport, uri.host, port_of(uri)
        self._dialled[key] = connection
        self._tasks.spawn(_hold(connection)).add_done_callback(lambda _: self._dialled.pop(key, None))
        return connection

    async def _accept(self, listener: socket.socket, context: ssl.SSLContext | None) -> None:
        """Limits apply before the TLS handshake, which is why this is not `create_server`."""
        limits = self._settings.limits
        while True:
            try:
                accepted, (host, port, *_) = await self._loop.sock_accept(listener)
            except OSError:  # Out of file descriptors, or the peer left already.
                await asyncio.sleep(0.1)
                continue
            full = (
                self._accepted[host] >= limits.connections_per_peer
                or self._accepted.total() >= limits.connections
            )
            if full or not self._admits(host):
                accepted.close()
            else:
                self._accepted[host] += 1
                self._tasks.spawn(self._serve(accepted, (host, port), context))
            await asyncio.sleep(0)  # A queue of connections must not keep the loop to itself.

    async def _serve(
        self, accepted: socket.socket, remote: tuple[str, int], context: ssl.SSLContext | None
    ) -> None:
        try:
            with suppress(OSError):
                local, idle = accepted.getsockname()[:2], self._settings.limits.idle_seconds
                connection = Connection("TLS" if context else "TCP", local, remote, self._receiver, idle)
                await self._loop.connect_accepted_socket(
                    lambda: connection,
                    accepted,
                    ssl=context,
                    ssl_handshake_timeout=CONNECT_SECONDS if context else None,
                )
                await _hold(connection)
        finally:
            self._accepted -= Counter([remote[0]])


async def _hold(connection: Connection) -> None:
    try:
        await connection.lost.wait()
    finally:
        connection.close()


@lru_cache(1024)
def _facing(bound: tuple[str, int], peer: str) -> tuple[str, int]:
    """For a wildcard, our address on the route to the peer. Connecting a UDP socket sends nothing."""
    if bound[0] not in ("0.0.0.0", "::"):
        return bound
    with socket.socket(socket.AF_INET6 if ":" in peer else socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((peer, bound[1]))
        return probe.getsockname()[0], bound[1]
