"""From a key's first RFC 4733 packet to the first silent packet of the prompt. Target: 40 ms, for 99 %.

It is measured again while one peer sends 2,000 INVITEs a second and acknowledges none.

python -m benchmarks.sip_barge_in
"""

import asyncio
import random
import socket
import statistics
import struct
import time
from contextlib import nullcontext

import numpy as np
import soundfile

from benchmarks.harness import run
from tests.support import sipp as s
from tests.support.served import Served, write_app
from vxml_engine.sip.endpoint import Endpoint
from vxml_engine.sip.outgoing import Destination, OutgoingCall
from vxml_engine.sip.settings import SipSettings
from vxml_engine.sip.transport import Sockets
from vxml_engine.sip.uri import Uri

PRESSES, TARGET_MS = 100, 40
APP = """<form><field name="keys" type="digits?length=2"><prompt><audio src="tone.wav"/></prompt>
<filled><clear/></filled></field></form>"""


async def until_packet(rtp, loud):
    while True:
        packet = await asyncio.get_running_loop().sock_recv(rtp, 2048)
        if any(~byte & 0x70 for byte in packet[12:]) == loud:  # µ-law's exponent.
            return time.perf_counter()


async def presses(uri, meanwhile):
    endpoint = Endpoint(settings := SipSettings(listen="127.0.0.1:0"), Sockets(settings))
    await endpoint.open()
    with socket.socket(type=socket.SOCK_DGRAM) as rtp:
        rtp.bind(("127.0.0.1", 0))
        rtp.setblocking(False)
        session = await (await OutgoingCall.to(endpoint, Destination(Uri.parse(uri)))).invite(
            rtp.getsockname()[1]
        )

        def press(number):
            for at, flags in enumerate((0x0A, 0x8A)):
                header = struct.pack("!BBHII", 0x80, 101 | 0x80 * (not at), 2 * number + at, 8000 * number, 1)
                rtp.sendto(
                    header + struct.pack("!BBH", 5, flags, 400 * (at + 1)), session.media.parameters.remote
                )

        delays, chance = [], random.Random(1)
        with meanwhile:
            for turn in range(PRESSES):
                async with asyncio.timeout(10):
                    await until_packet(rtp, loud=True)
                    await asyncio.sleep(chance.uniform(0.06, 0.08))  # Any moment of the 20 ms.
                    pressed = time.perf_counter()
                    press(2 * turn)
                    delays.append(1000 * (await until_packet(rtp, loud=False) - pressed))
                    press(2 * turn + 1)  # It fills the field, and the prompt starts again.
        session.hang_up()
    await endpoint.close()
    return sorted(delays)


def main(folder):
    write_app(folder, "tone", APP)
    soundfile.write(folder / "tone" / "tone.wav", 0.3 * np.sin(np.arange(80_000) * 0.3), 8000)
    met = True
    with Served(folder, folder / "tone") as server:
        invite = s.request("INVITE", 1, body=s.audio(), uri=s.HERE).replace(' retrans="500"', "")
        flood = s.sipp(folder, invite, server.sip, "-s", "tone", "-r", 2000, calls=40_000, check=False)
        for name, meanwhile in {"alone": nullcontext(), "in a flood": flood}.items():
            delays = asyncio.run(presses(server.uri("tone"), meanwhile))
            median, high = statistics.median(delays), delays[PRESSES * 99 // 100 - 1]
            print(f"{name}: median {median:.1f} ms, 99th percentile {high:.1f} ms, worst {delays[-1]:.1f} ms")
            met &= high <= TARGET_MS
    return met


if __name__ == "__main__":
    run(main)
