"""Packet captures for SIPp to play, which is how it sends sound and keys from one port."""

import struct

from vxml_engine.media.codecs import make_codec
from vxml_engine.media.packets import Packetizer
from vxml_engine.media.parameters import RtpParameters
from vxml_engine.speech.pcm import to_frames

PCMU = RtpParameters(("127.0.0.1", 0), "PCMU", 0, 101)


def write_capture(path, pcm):
    def write(rtp):
        number = packetizer.packets
        ip = struct.pack("!BBH4xBB10x", 0x45, 0, len(rtp) + 28, 64, 17)
        packet = bytes(12) + b"\x08\0" + ip + struct.pack("!4H", 0, 0, len(rtp) + 8, 0) + rtp
        file.write(struct.pack("<4I", number // 50, number % 50 * 20000, len(packet), len(packet)) + packet)

    packetizer = Packetizer(write)
    packetizer.configure(PCMU, make_codec("PCMU"))
    with path.open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        for frame in to_frames(pcm):
            packetizer.put(frame)
