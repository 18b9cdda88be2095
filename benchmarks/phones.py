"""The media of SIPp's callers, for `keypad_calls`.

SIPp has no SRTP, reports no packet's time, and sends keys only from a raw socket for each call, to all of
which the kernel copies every packet. So its SDP names a socket of ours, which answers packet for packet.
"""

import base64
import socket
import time
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from pylibsrtp import Policy, Session

from tests.support import sipp as s
from vxml_engine.media.codecs import make_codec
from vxml_engine.media.packets import Packetizer, payload_of
from vxml_engine.media.parameters import RtpParameters

ENTRY, ENTRY_SECONDS = "1234", 8
EVENTS, KEY, SO_TIMESTAMPNS = 96, bytes(range(30)), 35


@dataclass(frozen=True)
class Media:
    codec: str = "PCMU"
    srtp: bool = False
    events: bool = True
    """Whether keys go as RFC 4733 events, or as tones."""
    level: int = 20
    """Of the callers' noise."""

    @property
    def payload_type(self):
        return {"PCMU": 0, "G722": 9}[self.codec]

    def offer(self, port):
        formats = f"{self.payload_type} {EVENTS}" if self.events else str(self.payload_type)
        crypto = [f"a=crypto:1 AES_CM_128_HMAC_SHA1_80 inline:{base64.b64encode(KEY).decode()}"] * self.srtp
        offer = s.audio(formats, *crypto).replace("[media_port]", str(port))
        return offer.replace("RTP/AVP", "RTP/SAVP") if self.srtp else offer

    def packets(self, seconds):
        """What every caller sends: noise, and an entry every 8 seconds."""
        parameters = RtpParameters(("", 0), self.codec, self.payload_type, EVENTS if self.events else None)
        packetizer = Packetizer((packets := []).append)
        packetizer.configure(parameters, make_codec(self.codec))
        noise = np.random.default_rng(1).normal(0, self.level, (round(seconds * 50), 160)).astype(np.int16)
        keys = {ENTRY_SECONDS * 25 + 15 * place: key for place, key in enumerate(ENTRY)}
        for tick, frame in enumerate(noise):
            if key := keys.get(tick % (ENTRY_SECONDS * 50)):
                packetizer.press(key)
            packetizer.put(frame.tobytes())
        session = Session(Policy(key=KEY, ssrc_type=Policy.SSRC_ANY_OUTBOUND))
        return [session.protect(packet) for packet in packets] if self.srtp else packets

    def is_sound(self, packets, key):
        if self.srtp:
            session = Session(Policy(key=base64.b64decode(key), ssrc_type=Policy.SSRC_ANY_INBOUND))
            packets = map(session.unprotect, packets)
        pcm = make_codec(self.codec).decode(b"".join(map(payload_of, packets)))
        return np.frombuffer(pcm, np.int16).max() > 1000


class Phones:
    def __init__(self, packets):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self.socket.setblocking(False)
        self.port = self.socket.getsockname()[1]
        self.samples = defaultdict(list)
        """Every tenth packet from each address."""
        self._packets, self._counts = packets, defaultdict(int)

    def run(self, seconds):
        """Gives the kernel's times of arrival, by address."""
        arrivals, end = defaultdict(bytearray), time.monotonic() + seconds
        while time.monotonic() < end:
            try:
                packet, [(_, _, stamp)], _, source = self.socket.recvmsg(256, 32)
            except BlockingIOError:
                time.sleep(0.002)  # Waking this process for each packet would count as the server's CPU.
                continue
            arrivals[source] += stamp
            count = self._counts[source] = self._counts[source] + 1
            if count % 10 == 0:
                self.samples[source].append(packet)
            self.socket.sendto(self._packets[count], source)
        return arrivals.values()


def pacing_errors(arrivals):
    """How far each gap between two packets of a call is from 20 ms, in milliseconds."""
    times = (np.frombuffer(stamps, np.int64).reshape(-1, 2) @ [10**9, 1] for stamps in arrivals)
    return np.concatenate([np.abs(np.diff(each) / 1e6 - 20) for each in times])
