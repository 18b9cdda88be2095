"""Session descriptions (RFC 8866), as far as a telephone call needs them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

MEDIA_TYPE = "application/sdp"
MAX_STREAMS = 16
DIRECTIONS = ("sendrecv", "sendonly", "recvonly", "inactive")

_MEDIA = re.compile(r"([!-~]+) +(\d{1,5})(?:/\d+)? +([!-~]+)([ -~]*)")
_STATIC = {"0": "PCMU/8000", "8": "PCMA/8000", "9": "G722/8000"}


@dataclass(slots=True)
class Stream:
    """An `m=` line and what follows it. It inherits the session's address and attributes."""

    kind: str
    port: int
    protocol: str
    formats: list[str]
    host: str = ""
    attributes: list[tuple[str, str]] = field(default_factory=list)

    def values(self, name: str) -> list[str]:
        return [value for each, value in self.attributes if each == name]

    @property
    def direction(self) -> str:
        return next((name for name, _ in reversed(self.attributes) if name in DIRECTIONS), "sendrecv")

    def encodings(self) -> dict[int, str]:
        """By payload type, in order of preference, such as {0: "PCMU/8000"}."""
        maps = (value.partition(" ") for value in self.values("rtpmap"))
        names = _STATIC | {payload: name.strip().upper().removesuffix("/1") for payload, _, name in maps}
        known = (each for each in self.formats if each in names and each.isdigit() and len(each) <= 3)
        return {int(each): names[each] for each in known if int(each) < 128}


def parse(data: bytes) -> list[Stream]:
    """Raises ValueError."""
    session = current = Stream("", 0, "", [])
    streams: list[Stream] = []
    lines = [line.strip().decode("ascii", "replace") for line in data.strip().splitlines()]
    if lines[:1] != ["v=0"]:
        raise ValueError("the SDP does not start with v=0")
    for line in lines:
        match line.partition("="):
            case "m", _, value:
                if (
                    not (found := _MEDIA.fullmatch(value))
                    or int(found[2]) > 65535
                    or len(streams) == MAX_STREAMS
                ):
                    raise ValueError("the SDP has a bad m= line, or too many")
                current = Stream(found[1], int(found[2]), found[3], found[4].split(), session.host)
                current.attributes += session.attributes
                streams.append(current)
            case "c", _, value:
                current.host = value.rpartition(" ")[2].partition("/")[0].strip("[]")
            case "a", _, value:
                name, _, value = value.partition(":")
                current.attributes.append((name.lower(), value.strip()))
    return streams


def render(streams: list[Stream], host: str, session_id: int, version: int) -> bytes:
    address = f"IN {'IP6' if ':' in host else 'IP4'} {host}"
    lines = ["v=0", f"o=- {session_id} {version} {address}", "s=-", f"c={address}", "t=0 0"]
    for stream in streams:
        lines.append(f"m={stream.kind} {stream.port} {stream.protocol} {' '.join(stream.formats)}")
        lines += (f"a={name}:{value}" if value else f"a={name}" for name, value in stream.attributes)
    return "\r\n".join([*lines, ""]).encode()
