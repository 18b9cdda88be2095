"""All that the user agent knows of the network: sockets implement it, and so can a simulation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from ipaddress import ip_address
from typing import Protocol

from vxml_engine.sip.uri import Uri


class Flow:
    """A path to one peer (RFC 5626): a connection, or a UDP socket and a remote address."""

    def __init__(self, transport: str, local: tuple[str, int], remote: tuple[str, int]) -> None:
        self.transport = transport
        self.reliable = transport != "UDP"
        self.local = local
        """Where we listen, as this peer would reach it were there no NAT."""
        self.remote = remote
        self.closed = False
        self.users = 0
        """The calls and registrations that want it kept open."""

    def send(self, data: bytes) -> None:
        raise NotImplementedError

    def toward(self, port: int) -> Flow:
        """The flow to another port of the peer. A connection stays as it is."""
        return self

    def waited(self) -> float:
        """How long the message that is being handled was queued, where that is known."""
        return 0.0


Receiver = Callable[[bytes, Flow], None]


class Network(Protocol):
    async def open(self, receiver: Receiver, admits: Callable[[str], bool]) -> None:
        """Start to listen. Connections are taken only from the addresses that `admits` passes."""

    def addresses(self, transport: str) -> list[tuple[str, int]]: ...

    async def resolve(self, uri: Uri) -> list[tuple[str, int]]: ...

    async def connect(self, uri: Uri) -> Flow:
        """Raises OSError where there is no way there."""

    async def close(self) -> None: ...


def transport_of(uri: Uri) -> str:
    return "TLS" if uri.scheme == "sips" else (uri.parameter("transport") or "UDP").upper()


def port_of(uri: Uri) -> int:
    return uri.port or (5061 if transport_of(uri) == "TLS" else 5060)


def is_private(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return host.endswith(".invalid")


class Path:
    """The flow that a dialog came by, kept open and used again whenever it leads to the next hop."""

    def __init__(self, flow: Flow, alias: str) -> None:
        self.flow = flow
        self._alias = alias
        """The host by which the far end of the flow goes, which behind NAT is not its address."""
        self._held = True
        flow.users += 1

    def reaches(self, hop: Uri) -> bool:
        host, port = self.flow.remote
        if self.flow.closed:
            return False
        if hop.host == host:
            return self.flow.reliable or (port_of(hop) == port and transport_of(hop) == "UDP")
        return (
            hop.scheme == "tel" or hop.host == self._alias or (is_private(hop.host) and not is_private(host))
        )

    async def to(self, hop: Uri, network: Network) -> Flow:
        if self.reaches(hop):
            return self.flow
        if self.flow.transport == "TLS":  # What began encrypted stays so: a BYE may hold a PIN.
            hop = replace(hop, scheme="sips")
        return await network.connect(hop)

    def heard_on(self, flow: Flow) -> None:
        """A peer whose connection broke makes a new one, and so does a NAT that forgot its mapping."""
        same_peer = (flow.transport, flow.remote[0]) == (self.flow.transport, self.flow.remote[0])
        if self._held and same_peer and (self.flow.closed or not flow.reliable):
            self.flow.users -= 1
            self.flow = flow
            flow.users += 1

    def release(self) -> None:
        self.flow.users -= self._held
        self._held = False
