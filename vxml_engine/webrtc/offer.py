"""A browser's SDP offer, and our answer to it (RFC 9429): G.711 and a data channel, on one transport."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Iterator

from aiortc import RTCDtlsParameters, RTCIceCandidate, RTCIceParameters, RTCSctpTransport
from aiortc.sdp import MediaDescription, SessionDescription, candidate_to_sdp

from vxml_engine.events import Event
from vxml_engine.media.parameters import CodecName, RtpParameters

SCTP_PORT = 5000
MAX_CANDIDATES = 32
MAX_SECTIONS = 8
_CODECS: dict[str, CodecName] = {"audio/pcmu": "PCMU", "audio/pcma": "PCMA"}
_REVERSE = {"sendonly": "recvonly", "recvonly": "sendonly", "inactive": "inactive"}


class Offer:
    """Making one raises `error.webrtc.offer` for an offer that we cannot answer."""

    def __init__(self, sdp: str) -> None:
        try:
            description = SessionDescription.parse(sdp)
        except (ValueError, AssertionError, LookupError) as error:
            raise _bad(f"is not SDP: {error}") from None
        self._sections = description.media
        if len(self._sections) > MAX_SECTIONS:
            raise _bad(f"has more than {MAX_SECTIONS} media sections")
        offered = [each for each in self._sections if each.port or each.bundle_only]
        if not (audio := next((each for each in offered if each.kind == "audio"), None)):
            raise _bad("has no audio")
        self._audio = audio
        self._bundle = [
            str(mid) for each in description.group if each.semantic == "BUNDLE" for mid in each.items
        ]
        bundled = [each for each in offered if {each.rtp.muxId, audio.rtp.muxId} <= set(self._bundle)]
        self.data = next((each for each in bundled if each.sctp_port), None)
        self._taken = [each for each in self._sections if each is audio or each is self.data]

        formats = [
            (each.mimeType.lower(), each.payloadType or 0)
            for each in audio.rtp.codecs
            if each.clockRate == 8000
        ]
        if not (codecs := [(_CODECS[name], number) for name, number in formats if name in _CODECS]):
            raise _bad("has neither PCMU nor PCMA")
        self._codec, self._payload_type = codecs[0]
        self._events = next((number for name, number in formats if name == "audio/telephone-event"), None)
        self._direction = _REVERSE.get(audio.direction or "", "sendrecv")

        first = self._taken[0]
        ice, dtls = first.ice, first.dtls
        if not (
            ice and ice.usernameFragment and ice.password and dtls and dtls.fingerprints and audio.rtcp_mux
        ):
            raise _bad("lacks ICE credentials, a DTLS fingerprint or rtcp-mux")
        self.ice: RTCIceParameters = ice
        self.dtls: RTCDtlsParameters = dtls
        self.role = "server" if dtls.role == "client" else "client"
        """Ours, in DTLS."""
        # An mDNS name would cost a multicast query and a wait. The browser's own checks reveal its address.
        self.candidates = [each for each in first.ice_candidates if not each.ip.endswith(".local")]
        del self.candidates[MAX_CANDIDATES:]

    def parameters(self, relay: tuple[str, int]) -> RtpParameters:
        return RtpParameters(
            relay,
            self._codec,
            self._payload_type,
            self._events,
            sending=self._direction in ("sendrecv", "sendonly"),
            receiving=self._direction in ("sendrecv", "recvonly"),
            rtcp_port=relay[1],
        )

    def answer(
        self, ice: RTCIceParameters, dtls: RTCDtlsParameters, candidates: Iterable[RTCIceCandidate]
    ) -> str:
        lines = ["v=0", f"o=- {secrets.randbits(62)} 1 IN IP4 0.0.0.0", "s=-", "t=0 0"]
        if self._audio.rtp.muxId in self._bundle:
            lines.append(" ".join(["a=group:BUNDLE", *(each.rtp.muxId for each in self._taken)]))
        transport = [
            f"a=ice-ufrag:{ice.usernameFragment}",
            f"a=ice-pwd:{ice.password}",
            *(
                f"a=fingerprint:sha-256 {each.value}"
                for each in dtls.fingerprints
                if each.algorithm == "sha-256"
            ),
            f"a=setup:{'active' if self.role == 'client' else 'passive'}",
        ]
        for section in self._sections:
            media, *attributes = self._describe(section)
            lines += [media, "c=IN IP4 0.0.0.0", f"a=mid:{section.rtp.muxId}", *attributes]
            if section in self._taken:
                lines += transport
            if section is self._taken[0]:
                lines += [
                    *(f"a=candidate:{candidate_to_sdp(each)}" for each in candidates),
                    "a=end-of-candidates",
                ]
        return "\r\n".join([*lines, ""])

    def _describe(self, section: MediaDescription) -> Iterator[str]:
        if section is self._audio:
            events = "" if self._events is None else f" {self._events}"
            yield f"m=audio 9 {section.profile} {self._payload_type}{events}"
            yield from (
                f"a={self._direction}",
                "a=rtcp-mux",
                f"a=rtpmap:{self._payload_type} {self._codec}/8000",
            )
            if events:
                yield f"a=rtpmap:{self._events} telephone-event/8000"
        elif section is self.data:
            yield f"m=application 9 {section.profile} webrtc-datachannel"
            yield f"a=sctp-port:{SCTP_PORT}"
            yield f"a=max-message-size:{RTCSctpTransport.getCapabilities().maxMessageSize}"
        else:
            yield f"m={section.kind} 0 {section.profile} {section.fmt[0]}"


def _bad(fault: str) -> Event:
    return Event("error.webrtc.offer", f"the offer {fault}")
