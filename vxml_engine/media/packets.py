"""RTP packets (RFC 3550, section 5.1): reading one, and making a stream's own."""

from __future__ import annotations

import secrets
import struct
from collections import deque
from collections.abc import Callable

from vxml_engine.media.codecs import FRAME_SAMPLES, Codec
from vxml_engine.media.keys import PAUSE_FRAMES, PRESS_FRAMES, event_payloads
from vxml_engine.media.parameters import RtpParameters
from vxml_engine.media.tones import key_tone
from vxml_engine.speech.pcm import FRAME_SECONDS, SILENT_FRAME, to_frames

HEADER = struct.Struct("!BBHII")  # Flags, marker and payload type, sequence number, timestamp, SSRC.
PLAIN, MARKER = 0x80, 0x80
MAX_QUEUED_FRAMES = 2048
_pack = HEADER.pack


def payload_of(packet: bytes) -> bytes:
    """What follows the contributing sources and the header extension, less any padding."""
    flags = packet[0]
    start = HEADER.size + 4 * (flags & 0x0F)
    if flags & 0x10:
        start += 4 + 4 * int.from_bytes(packet[start + 2 : start + 4])
    return packet[start : max(0, len(packet) - packet[-1]) if flags & 0x20 else None]


class Packetizer:
    """Frames and keys in, packets out. Until it is configured, it only keeps time."""

    __slots__ = (
        "_encode",
        "_event_timestamp",
        "_kind",
        "_parameters",
        "_sequence",
        "_steady",
        "_unsent",
        "keying",
        "octets",
        "packets",
        "send",
        "ssrc",
        "timestamp",
    )

    def __init__(self, send: Callable[[bytes], object]) -> None:
        self.ssrc = secrets.randbits(32)
        self.timestamp = secrets.randbits(31)
        """That of the next frame, before it wraps."""
        self.packets = self.octets = 0
        self.keying: deque[tuple[bytes | None, bytes | None]] = deque()
        """What goes out in place of the next frames: an event's payload, or else a frame."""
        self.send = send
        self._parameters: RtpParameters | None = None
        self._sequence = secrets.randbits(15)  # SRTP's rollover counter is unsure of a start near the top.
        self._kind = MARKER
        """The next audio packet's marker and payload type."""
        self._steady = False
        """Each frame is one packet, and nothing else is to be sent."""
        self._unsent = b""
        self._event_timestamp: int | None = None

    def configure(self, parameters: RtpParameters | None, codec: Codec) -> None:
        self._parameters = parameters if parameters and parameters.sending else None
        self._encode, self._steady = codec.encode, False

    def press(self, key: str) -> None:
        if not self._parameters or len(self.keying) > MAX_QUEUED_FRAMES:
            return
        self._steady = False
        if self._parameters.event_payload_type is None:
            frames = to_frames(key_tone(key, PRESS_FRAMES * FRAME_SECONDS)) + [SILENT_FRAME] * PAUSE_FRAMES
            self.keying += [(None, frame) for frame in frames]
        else:
            self.keying += [*((payload, None) for payload in event_payloads(key)), (None, None)]

    def put(self, frame: bytes | None) -> None:
        if self._steady:
            self._emit(self._kind, self.timestamp, self._encode(frame))
        elif not self._parameters:
            self._pause()
        elif self.keying:
            self._put_key(self._parameters)
        else:
            self._put_audio(frame, self._parameters)
        self.timestamp += FRAME_SAMPLES

    def _pause(self) -> None:
        self._kind, self._unsent = MARKER, b""

    def _put_audio(self, frame: bytes | None, parameters: RtpParameters) -> None:
        audio, size = self._unsent + self._encode(frame), parameters.ptime * 8
        while len(audio) >= size:
            kind, self._kind = self._kind & MARKER | parameters.payload_type, parameters.payload_type
            self._emit(kind, self.timestamp + FRAME_SAMPLES - len(audio), audio[:size])
            audio = audio[size:]
        self._unsent = audio
        self._steady = size == FRAME_SAMPLES and not (audio or self.keying)

    def _put_key(self, parameters: RtpParameters) -> None:
        event, frame = self.keying.popleft()
        if not event or (kind := parameters.event_payload_type) is None:
            self._event_timestamp = None
            self._put_audio(frame, parameters)
            return
        if self._event_timestamp is None:
            self._event_timestamp = self.timestamp
            kind |= MARKER
        self._emit(kind, self._event_timestamp, event)
        self._pause()

    def _emit(self, kind: int, timestamp: int, payload: bytes) -> None:
        sequence = (self._sequence + self.packets) & 0xFFFF
        self.packets += 1
        self.octets += len(payload)
        try:
            self.send(_pack(PLAIN, kind, sequence, timestamp & 0xFFFFFFFF, self.ssrc) + payload)
        except OSError:  # A full buffer, a closed port or a missing route is packet loss.
            return
