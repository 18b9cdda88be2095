"""One call leg's RTP session, with no I/O of its own."""

from __future__ import annotations

import random
from collections.abc import Callable
from contextlib import suppress

import pylibsrtp

from vxml_engine.media.clock import Phase
from vxml_engine.media.codecs import FRAME_SAMPLES, Codec, make_codec
from vxml_engine.media.jitter import JitterBuffer
from vxml_engine.media.keys import EVENT
from vxml_engine.media.latch import Latch, Peer
from vxml_engine.media.packets import HEADER, MARKER, PLAIN, Packetizer, payload_of
from vxml_engine.media.parameters import CodecName, RtpParameters
from vxml_engine.media.rtcp import Reception, Reporter, is_rtcp
from vxml_engine.media.srtp import Srtp
from vxml_engine.media.stream import Stream
from vxml_engine.media.tones import ToneDetector
from vxml_engine.speech.pcm import FRAME_SECONDS

HEADER_BYTES = HEADER.size
REPORT_TICKS = 250
FIRST_DYNAMIC_TYPE = 96
STATIC_CODECS: dict[int, CodecName] = {0: "PCMU", 8: "PCMA"}
CHECK_TICKS = 25

SendTo = Callable[[bytes, Peer], object]


class RtpStream(Stream):
    """It is lost when no packet has come for `timeout` seconds, unless the call is on hold.

    While no one wants the sound, one audio packet is read after each check. The rest are skimmed: counted,
    but neither parsed nor decrypted.
    """

    __slots__ = (
        "_codec",
        "_codec_name",
        "_jitter",
        "_last_heard",
        "_latch",
        "_next_check",
        "_next_report",
        "_packetizer",
        "_parameters",
        "_reception",
        "_reporter",
        "_rtcp_source",
        "_send",
        "_send_rtcp",
        "_send_rtp",
        "_skim_source",
        "_skim_type",
        "_skimmed",
        "_srtp",
        "_ticks",
        "_timeout",
        "_tones",
    )

    def __init__(self, phase: Phase, send_rtp: SendTo, send_rtcp: SendTo, timeout: float = 0) -> None:
        super().__init__(phase)
        self._send_rtp, self._send_rtcp = send_rtp, send_rtcp
        self._timeout = round(timeout / FRAME_SECONDS)
        self._parameters: RtpParameters | None = None
        self._packetizer = Packetizer(lambda packet: None)
        self._reporter = Reporter(self._packetizer.ssrc)
        self._latch = Latch(("0.0.0.0", 0))
        self._codec: Codec = make_codec("PCMU")
        self._codec_name = "PCMU"
        self._srtp: Srtp | None = None
        self._reception: Reception | None = None
        self._rtcp_source: Peer | None = None
        self._jitter: JitterBuffer | None = None
        self._tones: ToneDetector | None = None
        self._ticks = self._last_heard = self._next_check = self._next_report = self._skimmed = 0
        self._skim_type: int | None = None
        self._skim_source: Peer | None = None

    def configure(self, parameters: RtpParameters | None) -> None:
        before, self._parameters = self._parameters, parameters
        if parameters == before:
            return
        self._skim_type = None
        if not parameters:
            self._packetizer.configure(None, self._codec)
            return
        if not before or (parameters.remote, parameters.receiving) != (before.remote, before.receiving):
            self._latch, self._rtcp_source = Latch(parameters.remote, self._latch), None
        if parameters.codec != self._codec_name:
            self._codec, self._codec_name, self._jitter = make_codec(parameters.codec), parameters.codec, None
        self._srtp = Srtp(parameters.srtp, self._srtp) if parameters.srtp else None
        self._tones = (
            (self._tones or ToneDetector(self._keys)) if parameters.event_payload_type is None else None
        )
        self._packetizer.configure(parameters, self._codec)
        self._route()
        self._last_heard = self._ticks
        self._next_report = self._ticks + random.randint(REPORT_TICKS // 4, REPORT_TICKS * 3 // 4)

    def send_key(self, key: str, sounded: bool = False) -> None:
        if not (sounded and self._tones):
            self._packetizer.press(key)

    @property
    def sending_keys(self) -> bool:
        return bool(self._packetizer.keying)

    def close(self) -> None:
        if self._parameters and self._packetizer.packets:
            self._report(self._parameters, self._reporter.goodbye())
        self.configure(None)
        super().close()

    def receive_rtp(self, packet: bytes, source: Peer) -> None:
        if len(packet) <= HEADER_BYTES:
            return
        if packet[1] == self._skim_type and source == self._skim_source:
            self._skimmed += 1
            self._last_heard = self._ticks
        elif self._parameters:
            self._read(packet, source, self._parameters)

    def _read(self, packet: bytes, source: Peer, parameters: RtpParameters) -> None:
        flags, kind, sequence, timestamp, ssrc = HEADER.unpack_from(packet)
        if flags & 0xC0 != PLAIN or 192 <= kind <= 223:
            self.receive_rtcp(packet, source)
            return
        if self._srtp:
            try:
                packet = self._srtp.inbound.unprotect(packet)
            except (pylibsrtp.Error, ValueError):
                return
        payload_type = kind & ~MARKER
        audio = payload_type == parameters.payload_type
        event = not audio and _is_event(payload_type, packet, parameters)
        if source != self._latch.source and source[:2] != self._latch.source:  # IPv6's has four parts.
            known = audio or event or payload_type in STATIC_CODECS
            if not (known and self._latch.admits(source[:2], ssrc, sequence)):
                return
            self._route()
        self._last_heard = self._ticks
        if not self._reception or self._reception.ssrc != ssrc:
            self._reception, self._skimmed = Reception(ssrc, sequence), 0
        transit = self._ticks * FRAME_SAMPLES - timestamp if audio else None
        self._reception.count(sequence, transit, self._skimmed)
        self._skimmed = 0
        if event:
            self._keys.event(payload_of(packet), ssrc, timestamp, kind >= MARKER)
        elif self._jitter:
            payload = payload_of(packet) if audio else self._other_law(payload_type, packet)
            if payload:
                self._jitter.put(ssrc, sequence, timestamp, payload)
        elif audio:
            self._skim_type, self._skim_source = payload_type, source

    def receive_rtcp(self, packet: bytes, source: Peer) -> None:
        if not (self._parameters and is_rtcp(packet) and source[0] == self._latch.destination[0]):
            return
        with suppress(pylibsrtp.Error, ValueError):
            packet = self._srtp.inbound.unprotect_rtcp(packet) if self._srtp else packet
            self._reporter.receive(packet, self._ticks * FRAME_SECONDS)
            self._rtcp_source, self._last_heard = source[:2], self._ticks

    def _other_law(self, payload_type: int, packet: bytes) -> bytes | None:
        """A peer may send any codec of its offer, and some send A-law where we chose µ-law."""
        if payload_type in STATIC_CODECS and self._codec_name != "G722":
            return self._codec.encode(make_codec(STATIC_CODECS[payload_type]).decode(payload_of(packet)))
        return None

    def _tick(self) -> None:
        playing = self.source() if self.source else None
        self._packetizer.put(playing)
        self._ticks += 1
        if self._ticks >= self._next_check:
            self._check()
        if self.sink or self._tones:
            self._listen(playing)
        else:
            self._jitter = None

    def _check(self) -> None:
        self._next_check, self._skim_type = self._ticks + CHECK_TICKS, None
        if not (parameters := self._parameters):
            return
        if self._ticks >= self._next_report:
            self._report(parameters)
        overdue = self._ticks - self._last_heard - self._timeout
        if self._timeout and 0 <= overdue < CHECK_TICKS and _two_way(parameters):
            self.on_lost()

    def _listen(self, playing: bytes | None) -> None:
        if not self._jitter:
            self._jitter, self._skim_type = JitterBuffer(self._codec.decode), None
        for frame in self._jitter.take() if self._parameters else [None]:
            if self._tones:
                self._tones.feed(frame)
            if self.sink:
                self.sink(frame, playing)

    def _sender(self) -> Callable[[bytes], object]:
        """What sends a datagram to the latch's destination. It is asked for again when the latch changes."""
        send_to, destination = self._send_rtp, self._latch.destination
        return lambda packet: send_to(packet, destination)

    def _route(self) -> None:
        self._packetizer.send = self._send = send = self._sender()
        if self._srtp:
            protect = self._srtp.outbound.protect
            self._packetizer.send = lambda packet: send(protect(packet))

    def _report(self, parameters: RtpParameters, more: bytes = b"") -> None:
        self._next_report = self._ticks + random.randint(REPORT_TICKS // 2, REPORT_TICKS * 3 // 2)
        sent, now = self._packetizer, self._ticks * FRAME_SECONDS
        report = self._reporter.report(self._reception, sent.timestamp, sent.packets, sent.octets, now) + more
        if self._srtp:
            report = self._srtp.outbound.protect_rtcp(report)
        host, port = self._latch.destination
        if host in ("0.0.0.0", "::") or not port:  # The old way to hold a call.
            return
        with suppress(OSError, OverflowError):
            if parameters.rtcp_port == parameters.remote[1]:
                self._send(report)
            else:
                self._send_rtcp(report, self._rtcp_source or (host, parameters.rtcp_port or port + 1))


def _two_way(parameters: RtpParameters) -> bool:
    return parameters.sending and parameters.receiving


def _is_event(payload_type: int, packet: bytes, parameters: RtpParameters) -> bool:
    """A peer that answers with a payload type of its own may send with either that or ours."""
    agreed = parameters.event_payload_type
    like_one = payload_type >= FIRST_DYNAMIC_TYPE and len(payload_of(packet)) == EVENT.size
    return agreed is not None and (payload_type == agreed or like_one)
