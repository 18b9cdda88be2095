"""Offer and answer (RFC 3264) for one audio stream, with SDES keys (RFC 4568)."""

from __future__ import annotations

import base64
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address
from typing import Any, cast

from vxml_engine.media.parameters import CodecName, RtpParameters, SrtpKeys
from vxml_engine.sip import sdp
from vxml_engine.sip.headers import number
from vxml_engine.sip.message import Body

EVENTS = "TELEPHONE-EVENT/8000"

_PAYLOAD_TYPES = {"PCMU": 0, "PCMA": 8, "G722": 9}
_SUITES = ("AES_CM_128_HMAC_SHA1_80", "AES_CM_128_HMAC_SHA1_32")
# One key with no MKI, and no session parameter that would change how packets are protected.
_CRYPTO = re.compile(
    rf"(\d+) +({'|'.join(_SUITES)}) +inline:([A-Za-z0-9+/]{{40}})(?:\|[\d^]+)?(?: +WSH=\d+)?"
)


class NotAcceptable(ValueError):
    """The peer's description holds no audio that we can use."""


class OfferAnswer:
    """`describe` gives an answer after `receive_offer`, and an offer otherwise."""

    def __init__(
        self, codecs: Sequence[CodecName], *, ipv6: bool = False, require_srtp: bool = False
    ) -> None:
        self.parameters: RtpParameters | None = None
        """What was last agreed; None while there is no stream."""
        self.address = ("", 0)
        """Where we take RTP; set it before describing anything."""
        self._codecs = codecs
        self._ipv6 = ipv6
        self._require_srtp = require_srtp
        self._key = secrets.token_bytes(30)
        self._streams: list[sdp.Stream] = []
        self._audio: int | None = None
        self._answering = False
        self._session_id = secrets.randbits(31)
        self._version = 0
        self._described: list[sdp.Stream] | None = None

    def receive_offer(self, data: bytes) -> None:
        """Raises ValueError, and then changes nothing."""
        offered = sdp.parse(data)
        streams = [sdp.Stream(each.kind, 0, each.protocol, each.formats[:1] or ["0"]) for each in offered]
        audio, parameters = self._choose(offered, offer=True)
        if audio is not None and parameters:
            streams[audio] = self._answer_to(offered[audio], parameters)
        self._streams, self._audio, self.parameters, self._answering = streams, audio, parameters, True

    def receive_answer(self, data: bytes) -> None:
        self.parameters = self._choose(sdp.parse(data), offer=False)[1]

    def describe(self) -> Body:
        if not self._answering:
            self._make_offer()
        self._answering = False
        return self.describe_again()

    def describe_again(self) -> Body:
        """What we said last, as the offer of a re-INVITE that only refreshes the session."""
        host, port = self.address
        streams = [
            replace(each, port=port) if at == self._audio else each for at, each in enumerate(self._streams)
        ]
        if streams != self._described:  # Section 8: the version rises if, and only if, something changed.
            self._described, self._version = streams, self._version + 1
        return Body(sdp.MEDIA_TYPE, sdp.render(streams, host, self._session_id, self._version))

    def _choose(self, streams: list[sdp.Stream], offer: bool) -> tuple[int | None, RtpParameters | None]:
        problem = "there is no audio stream" if any(stream.port for stream in streams) else None
        for index, stream in enumerate(streams):
            if stream.kind == "audio" and stream.port:
                try:
                    return index, self._read(stream, offer)
                except NotAcceptable as error:
                    problem = str(error)
        if problem:
            raise NotAcceptable(problem)
        return None, None

    def _read(self, stream: sdp.Stream, offer: bool) -> RtpParameters:
        encodings = stream.encodings()
        usable = [each for each, name in encodings.items() if name.removesuffix("/8000") in self._codecs]
        if not usable:
            raise NotAcceptable(f"the codec must be one of {', '.join(self._codecs)}")
        if offer:  # Our sound is 8 kHz, so G.722 would cost six times the CPU and sound no better.
            usable.sort(key=lambda each: encodings[each] == "G722/8000")
        try:
            host = ip_address(stream.host)
        except ValueError:
            raise NotAcceptable("the media address must be an IP address") from None
        if (host.version == 6) != self._ipv6 and not host.is_unspecified:
            raise NotAcceptable("media must use the same IP version as signalling")
        rtcp_port = number(next(iter(stream.values("rtcp")), "").partition(" ")[0])
        return RtpParameters(
            remote=(str(host), stream.port),
            codec=cast(CodecName, encodings[usable[0]].partition("/")[0]),
            payload_type=usable[0],
            event_payload_type=next((each for each, name in encodings.items() if name == EVENTS), None),
            ptime=_ptime(stream),
            sending=stream.direction in ("sendrecv", "recvonly") and not host.is_unspecified,
            receiving=stream.direction in ("sendrecv", "sendonly"),
            rtcp_port=rtcp_port
            if rtcp_port and rtcp_port < 65536 and not stream.values("rtcp-mux")
            else None,
            srtp=self._keys(stream),
        )

    def _keys(self, stream: sdp.Stream) -> SrtpKeys | None:
        protocol = stream.protocol.upper().removesuffix("F")
        if protocol not in ("RTP/AVP", "RTP/SAVP"):
            raise NotAcceptable("the media transport must be RTP/AVP or RTP/SAVP")
        if crypto := _crypto(stream):
            return SrtpKeys(cast(Any, crypto[2]), self._key, base64.b64decode(crypto[3]))
        if protocol == "RTP/SAVP" or self._require_srtp:
            raise NotAcceptable(f"SRTP needs an SDES key for {' or '.join(_SUITES)}")
        return None

    def _answer_to(self, offer: sdp.Stream, agreed: RtpParameters) -> sdp.Stream:
        direction = sdp.DIRECTIONS[2 * (offer.direction in ("sendonly", "inactive")) + (not agreed.receiving)]
        stream = _audio(offer.protocol, {agreed.payload_type: agreed.codec}, agreed.event_payload_type)
        stream.attributes += [("ptime", str(agreed.ptime)), (direction, "")]
        if crypto := _crypto(offer):
            stream.attributes.append(self._crypto_line(crypto[1], crypto[2]))
        return stream

    def _make_offer(self) -> None:
        """Every codec, and both ways: an INVITE without SDP is how many PBXs resume a held call."""
        now = self.parameters
        codecs: dict[int, str] = {now.payload_type: now.codec} if now else {}
        codecs |= {_PAYLOAD_TYPES[name]: name for name in self._codecs if name not in codecs.values()}
        secure = self._require_srtp or bool(now and now.srtp)
        events = (now and now.event_payload_type) or (101 if 101 not in codecs else 102)
        stream = _audio("RTP/SAVP" if secure else "RTP/AVP", codecs, events)
        stream.attributes += [("ptime", str(now.ptime if now else 20)), ("sendrecv", "")]
        if secure:
            stream.attributes.append(
                self._crypto_line("1", now.srtp.suite if now and now.srtp else _SUITES[0])
            )
        if self._audio is None:
            kinds = [each.kind for each in self._streams]
            self._audio = [*kinds, "audio"].index("audio")
        self._streams[self._audio : self._audio + 1] = [stream]

    def _crypto_line(self, tag: str, suite: str) -> tuple[str, str]:
        return "crypto", f"{tag} {suite} inline:{base64.b64encode(self._key).decode()}"


def _audio(protocol: str, codecs: dict[int, str], events: int | None) -> sdp.Stream:
    names = codecs if events is None else codecs | {events: "telephone-event"}
    attributes = [("rtpmap", f"{each} {name}/8000") for each, name in names.items()]
    if events is not None:
        attributes.append(("fmtp", f"{events} 0-15"))
    return sdp.Stream("audio", 0, protocol, [str(each) for each in names], attributes=attributes)


def _crypto(stream: sdp.Stream) -> re.Match[str] | None:
    return next(filter(None, map(_CRYPTO.fullmatch, stream.values("crypto"))), None)


def _ptime(stream: sdp.Stream) -> int:
    """What the peer asks for, as a multiple of 10 ms that fits a datagram."""
    ptime = 20
    with suppress(IndexError):
        ptime = number(stream.values("ptime")[-1].partition(".")[0]) or ptime
    longest = number(next(iter(stream.values("maxptime")), "")) or 120
    return max(10, min(ptime, longest, 120) // 10 * 10)
