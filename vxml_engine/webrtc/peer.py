"""One browser's transports, and the relay between its SRTP and a media worker's RTP.

Packets are passed on as they are, at aiortc's DTLS transport. Its tracks would decode, buffer and encode
each one again, in threads, for nothing: media/ does all that already.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import cast

import pylibsrtp
from aioice.ice import StunProtocol, get_host_addresses
from aiortc import (
    RTCCertificate,
    RTCDataChannel,
    RTCDtlsTransport,
    RTCIceCandidate,
    RTCIceGatherer,
    RTCIceServer,
    RTCIceTransport,
    RTCSctpTransport,
)

from vxml_engine.events import Event
from vxml_engine.media.parameters import RtpParameters
from vxml_engine.webrtc.offer import SCTP_PORT, Offer
from vxml_engine.webrtc.settings import WebRtcSettings

LOOPBACK = "127.0.0.1"
GATHER_SECONDS = 2
"""The longest wait for a STUN or TURN server."""
MAX_WAITING_PACKETS = 25


class Peer:
    def __init__(
        self,
        settings: WebRtcSettings,
        offer: Offer,
        on_text: Callable[[str], None],
        on_lost: Callable[[], None],
        local_only: bool = False,
    ) -> None:
        """With `local_only`, nothing is taken from another machine, or sent to one."""
        self._local_only = local_only
        self._settings, self._offer, self._on_text, self._on_lost = settings, offer, on_text, on_lost
        # Given None for its servers, aiortc would ask a public one.
        self._gatherer = RTCIceGatherer([RTCIceServer(**each) for each in settings.ice_servers()])
        self._ice = RTCIceTransport(self._gatherer)
        self._relay = Relay(self._ice, [RTCCertificate.generateCertificate()])
        self._relay._set_role(offer.role)
        self._relay.on("statechange", self._changed)
        self._sctp: RTCSctpTransport | None = None

    async def answer(self, media_port: int) -> tuple[str, RtpParameters]:
        """The SDP for the browser, and the parameters for the stream on `media_port`."""
        socket, _ = await asyncio.get_running_loop().create_datagram_endpoint(
            lambda: self._relay, (LOOPBACK, 0), (LOOPBACK, media_port)
        )
        candidates = await self._gather()
        own = {each.ip for each in candidates}
        if self._local_only:
            for port in self._gatherer._connection._protocols:
                _hear_only(own, port)
        for candidate in self._offer.candidates:
            if candidate.ip in own or not self._local_only:
                await self._ice.addRemoteCandidate(candidate)
        sdp = self._offer.answer(
            self._gatherer.getLocalParameters(), self._relay.getLocalParameters(), candidates
        )
        return sdp, self._offer.parameters(socket.get_extra_info("sockname"))

    async def connect(self) -> None:
        await self._ice.start(self._offer.ice)
        if self._ice.state == "completed":
            await self._relay.start(self._offer.dtls)
        if self._relay.state != "connected":
            raise Event("error.webrtc.connection", "ICE or the DTLS handshake failed")
        if (data := self._offer.data) and data.sctp_port:
            self._sctp = RTCSctpTransport(self._relay, SCTP_PORT)
            self._sctp.on("datachannel", self._listen)
            await self._sctp.start(data.sctpCapabilities, data.sctp_port)

    async def close(self) -> None:
        self._relay.remove_all_listeners()
        if self._sctp:
            await self._sctp.stop()
        await self._relay.stop()
        await self._ice.stop()

    async def _gather(self) -> list[RTCIceCandidate]:
        """aioice's own gathering takes no list of addresses, and leaves out loopback."""
        settings, connection = self._settings, self._gatherer._connection
        addresses = [str(each) for each in settings.addresses]
        if not addresses:  # STUN from loopback would only time out.
            addresses = get_host_addresses(True, True) + ([] if settings.stun else [LOOPBACK])
        connection._local_candidates = await connection.get_component_candidates(1, addresses, GATHER_SECONDS)
        connection._local_candidates_end = True
        if not (candidates := self._gatherer.getLocalCandidates()):
            raise Event("error.noresource", "no UDP port could be opened; see webrtc.addresses")
        if public := settings.advertise:
            candidates += [
                replace(each, ip=str(public), foundation=f"nat{number}", priority=each.priority - 1)
                for number, each in enumerate(candidates)
                if each.type == "host" and (":" in each.ip) == (public.version == 6)
            ]
        return candidates

    def _listen(self, channel: RTCDataChannel) -> None:
        channel.on("message", lambda message: self._on_text(message) if isinstance(message, str) else None)

    def _changed(self) -> None:
        if self._relay.state == "closed":
            self._on_lost()


def _hear_only(hosts: set[str], port: StunProtocol) -> None:
    """Binding to loopback would be tighter, but not every browser sends there (RFC 8445, 5.1.1.1)."""
    receive = port.datagram_received
    port.datagram_received = lambda data, addr: receive(data, addr) if addr[0] in hosts else None  # type: ignore[method-assign]


class Relay(RTCDtlsTransport, asyncio.DatagramProtocol):
    """DTLS-SRTP towards the browser, and a UDP socket towards the media worker."""

    _socket: asyncio.DatagramTransport | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.DatagramTransport, transport)
        self._outbox = asyncio.Queue[bytes](MAX_WAITING_PACKETS)
        self._sending = asyncio.create_task(self._keep_sending())

    def datagram_received(self, data: bytes, addr: object) -> None:
        if not self._outbox.full():
            self._outbox.put_nowait(data)

    async def stop(self) -> None:
        if self._socket:
            self._socket.close()
            self._sending.cancel()
        await super().stop()

    async def _keep_sending(self) -> None:
        while True:
            with suppress(ConnectionError, pylibsrtp.Error):
                await self._send_rtp(await self._outbox.get())

    async def _handle_rtp_data(self, data: bytes, arrival_time_ms: int) -> None:
        await self._handle_rtcp_data(data)

    async def _handle_rtcp_data(self, data: bytes) -> None:
        if self._socket:
            self._socket.sendto(data)
