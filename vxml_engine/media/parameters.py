"""What signalling tells media about a stream: the outcome of an SDP offer and answer."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

CodecName = Literal["PCMU", "PCMA", "G722"]


@dataclass(frozen=True, slots=True)
class SrtpKeys:
    suite: Literal["AES_CM_128_HMAC_SHA1_80", "AES_CM_128_HMAC_SHA1_32"]
    local: bytes = field(repr=False)
    """The master key and salt that we send with."""
    remote: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class RtpParameters:
    remote: tuple[str, int]
    codec: CodecName
    payload_type: int
    event_payload_type: int | None = None
    """For RFC 4733 keys; with None, keys are tones in the audio."""
    ptime: int = 20
    """Milliseconds of audio in each packet that we send."""
    sending: bool = True
    receiving: bool = True
    rtcp_port: int | None = None
    """The peer's, where it is not the RTP port plus one; the RTP port itself means RFC 5761 multiplexing."""
    srtp: SrtpKeys | None = None
