"""The sockets that the settings ask for, and their TLS contexts."""

from __future__ import annotations

import errno
import os
import socket
import ssl
from functools import cache
from ipaddress import ip_address

from vxml_engine.sip.settings import SipSettings, Tls
from vxml_engine.sip.uri import join_host, split_host

RECEIVE_BUFFER = 2 << 20
SEND_BUFFER = 256 << 10
"""macOS sends no datagram longer than this, which starts at 9 KiB: less than a BYE may need."""


class Listeners:
    def __init__(self) -> None:
        self.sockets: dict[str, list[socket.socket]] = {"UDP": [], "TCP": [], "TLS": []}

    def bind(self, settings: SipSettings) -> None:
        try:
            for host, port in map(split_host, settings.listen):
                self._bind_both(host, 5060 if port is None else port)
            for host, port in map(split_host, settings.tls.listen):
                self.sockets["TLS"].append(_bind("TLS", host, 5061 if port is None else port))
        except OSError:
            self.close()
            raise

    def addresses(self, transport: str) -> list[tuple[str, int]]:
        return [each.getsockname()[:2] for each in self.sockets[transport]]

    def facing(self, transport: str, peer: str) -> tuple[str, int] | None:
        """The address of ours that can reach this peer. We may connect by TLS without listening for it."""
        remote = ip_address(peer)
        for host, port in self.addresses(transport) or self.addresses(
            "TCP" if transport == "TLS" else transport
        ):
            local = ip_address(host)
            if local.version == remote.version and (remote.is_loopback or not local.is_loopback):
                return host, port
        return None

    def close(self) -> None:
        for sockets in self.sockets.values():
            while sockets:
                sockets.pop().close()

    def _bind_both(self, host: str, port: int) -> None:
        """UDP and TCP share a number. For port 0, the one that is free for UDP may not be for TCP."""
        for tries_left in reversed(range(1 if port else 20)):
            self.sockets["UDP"].append(udp := _bind("UDP", host, port))
            try:
                return self.sockets["TCP"].append(_bind("TCP", host, udp.getsockname()[1]))
            except OSError:
                self.sockets["UDP"].pop().close()
                if not tries_left:
                    raise
        return None


def _bind(transport: str, host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    bound = socket.socket(family, socket.SOCK_DGRAM if transport == "UDP" else socket.SOCK_STREAM)
    try:
        bound.setblocking(False)
        if family == socket.AF_INET6:
            bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, True)
        if transport == "UDP":
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER)
        elif os.name == "posix":  # On Windows this would let two servers share the port.
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        bound.bind((host, port))
        if transport != "UDP":
            bound.listen()
    except OSError as error:
        bound.close()
        cause = (
            "the port is taken; choose another with --sip"
            if error.errno == errno.EADDRINUSE
            else error.strerror
        )
        raise OSError(f"cannot listen for SIP on {join_host(host, port)} ({transport}): {cause}") from None
    return bound


def server_context(tls: Tls) -> ssl.SSLContext | None:
    if not tls.listen:
        return None
    if not tls.certificate:
        raise ValueError("sip.tls.listen needs sip.tls.certificate")
    if tls.ca_file:
        client_context(tls)  # A bad file should stop the start, not the first call.
    return _identified(ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), tls)


@cache
def client_context(tls: Tls) -> ssl.SSLContext:
    try:
        return _identified(ssl.create_default_context(cafile=tls.ca_file), tls)
    except OSError as error:
        raise OSError(f"cannot use sip.tls.ca_file {tls.ca_file}: {error}") from None


def _identified(context: ssl.SSLContext, tls: Tls) -> ssl.SSLContext:
    if tls.certificate:
        try:
            context.load_cert_chain(tls.certificate, tls.key)
        except OSError as error:
            raise ValueError(
                f"cannot use sip.tls.certificate {tls.certificate} and its key: {error}"
            ) from None
    return context
