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


def payload_of(packet: bytes) -> bytes:
    """What follows the contributing sources and the header extension, less any padding."""
    flags = packet[0]
    start = HEADER.size + 4 * (flags & 0x0F)
    if flags & 0x10:
        start += 4 + 4 * int.from_bytes(packet[start + 2 : start + 4])
    return packet[start : max(0, len(packet) - packet[-1]) if flags & 0x20 else None]


class Packetizer:
    """Frames and keys in, packets out."""

    __slots__ = (
        "_event_timestamp",
        "_marker",
        "_sequence",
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
        """That of the next frame."""
        self.packets = self.octets = 0
        self.keying: deque[tuple[bytes | None, bytes | None]] = deque()
        """What goes out in place of the next frames: an event's payload, or else a frame."""
        self.send = send
        self._sequence = secrets.randbits(15)  # SRTP's rollover counter is unsure of a start near the top.
        self._marker = MARKER
        self._unsent = b""
        self._event_timestamp: int | None = None

    def press(self, key: str, parameters: RtpParameters) -> None:
        if len(self.keying) > MAX_QUEUED_FRAMES:
            return
        if parameters.event_payload_type is None:
            frames = to_frames(key_tone(key, PRESS_FRAMES * FRAME_SECONDS)) + [SILENT_FRAME] * PAUSE_FRAMES
            self.keying += [(None, frame) for frame in frames]
        else:
            self.keying += [*((payload, None) for payload in event_payloads(key)), (None, None)]

    def skip(self) -> None:
        self.timestamp = (self.timestamp + FRAME_SAMPLES) & 0xFFFFFFFF
        self._marker, self._unsent = MARKER, b""

    def put(self, frame: bytes | None, codec: Codec, parameters: RtpParameters) -> None:
        if self.keying:
            event, frame = self.keying.popleft()
            if event and parameters.event_payload_type is not None:
                self._put_event(event, parameters.event_payload_type)
                return
            self._event_timestamp = None
        audio, size = self._unsent + codec.encode(frame), parameters.ptime * 8
        self.timestamp = (self.timestamp + FRAME_SAMPLES) & 0xFFFFFFFF
        while len(audio) >= size:
            self._emit(self._marker | parameters.payload_type, self.timestamp - len(audio), audio[:size])
            audio, self._marker = audio[size:], 0
        self._unsent = audio

    def _put_event(self, payload: bytes, payload_type: int) -> None:
        if self._event_timestamp is None:
            self._event_timestamp = self.timestamp
            payload_type |= MARKER
        self._emit(payload_type, self._event_timestamp, payload)
        self.skip()

    def _emit(self, kind: int, timestamp: int, payload: bytes) -> None:
        sequence = (self._sequence + self.packets) & 0xFFFF
        self.packets += 1
        self.octets += len(payload)
        try:
            self.send(HEADER.pack(PLAIN, kind, sequence, timestamp & 0xFFFFFFFF, self.ssrc) + payload)
        except OSError:  # A full buffer, a closed port or a missing route is packet loss.
            return
