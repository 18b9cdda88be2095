"""Concurrent WebRTC calls from aiortc to `vxml serve`: the CPU of all its processes, and set-up time.

Each caller hears prompts and sends audio throughout, and every 8 seconds speaks a ZIP code or, with
--keys, keys it.

python -m benchmarks.webrtc [--calls N] [--seconds N] [--keys]
"""

import argparse
import asyncio
import os
import statistics
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from itertools import count

import soundfile

from benchmarks.harness import Cpu, run, shares
from tests.support.needs import shared
from tests.support.served import Served, write_app
from tests.support.web import Api
from tests.support.webrtc import LOOPBACK_ONLY, webrtc_call
from vxml_engine.media.codecs import make_codec
from vxml_engine.media.packets import HEADER
from vxml_engine.speech.pcm import FRAME_SECONDS, to_frames

CALLS_A_CORE, TURN_SECONDS, ZIP = 25, 8, "15217"
APP = """<property name="timeout" value="30s"/><property name="inputmodes" value="{modes}"/>
  <form><field name="zip" type="digits?length=5"><prompt>Please give me your five digit ZIP code.</prompt>
  <filled><prompt>Thank you. We deliver there.</prompt><clear/></filled></field></form>"""


class Line:
    """A phone's packets, sent and counted at its DTLS transport: with aiortc's tracks, the callers would
    need more of the machine than the server does."""

    def __init__(self, phone):
        self.transport, self.received = phone.peer.getSenders()[0].transport, 0
        self.transport._handle_rtp_data = self._count
        self._sent, self._ssrc = 0, id(self) & 0xFFFFFFFF

    async def send(self, payloads):
        header = HEADER.pack(0x80, 0, self._sent & 0xFFFF, self._sent * 160, self._ssrc)
        with suppress(ConnectionError):
            await self.transport._send_rtp(header + payloads[self._sent % len(payloads)])
        self._sent += 1

    async def _count(self, data, arrival_time_ms):
        self.received += 1


async def keep_sending(lines, payloads):
    start = time.monotonic()
    for tick in count():
        await asyncio.sleep(start + tick * FRAME_SECONDS - time.monotonic())
        for line in lines:
            await line.send(payloads)


def one_turn(speaking):
    speech = soundfile.read(shared("speech", "zip", "cen6-ffmm-b.wav"), dtype="int16")[0].tobytes()
    frames = to_frames(speech) if speaking else []
    quiet = [None] * (round(TURN_SECONDS / FRAME_SECONDS) - len(frames))
    return [make_codec("PCMU").encode(frame) for frame in quiet + frames]


async def follow(phone, turns):
    while heard := await phone.signalling.until("heard"):
        turns[heard["interpretation"] == ZIP] += 1


async def keep_keying(phone):
    while True:
        phone.keys.send(ZIP)
        await asyncio.sleep(TURN_SECONDS)


async def measure(server, args):
    lines, set_ups, turns = [], [], Counter()
    tasks = [asyncio.create_task(keep_sending(lines, one_turn(not args.keys)))]
    async with Api(server.http) as api, AsyncExitStack() as calls:
        await api.get("/api/webrtc")
        for _ in range(args.calls):
            started = time.monotonic()
            phone = await calls.enter_async_context(webrtc_call(api, "zip", "audio"))
            lines.append(Line(phone))
            set_ups.append(time.monotonic() - started)
            tasks.append(asyncio.create_task(follow(phone, turns)))
            tasks += [asyncio.create_task(keep_keying(phone))] if args.keys else []
            await asyncio.sleep(started + TURN_SECONDS / args.calls - time.monotonic())
        await asyncio.sleep(TURN_SECONDS)
        turns.clear()
        cpu, frames, started = Cpu(server.process.pid), sum(each.received for each in lines), time.monotonic()
        await asyncio.sleep(args.seconds)
        elapsed, used = time.monotonic() - started, cpu.cores()
        delivered = (sum(each.received for each in lines) - frames) * FRAME_SECONDS / elapsed / args.calls
        dropped = sum(each.transport.state != "connected" for each in lines)
        for task in tasks:
            task.cancel()
    cores, right = used.total(), turns[True] / (args.calls * elapsed / TURN_SECONDS)
    print(f"set-up, to an open data channel: {statistics.median(set_ups) * 1000:.0f} ms (median)")
    print(f"calls dropped: {dropped}; packets delivered: {delivered:.1%}")
    print(f"turns understood: {turns[True]} of {turns.total()} heard")
    print(shares(used))
    if dropped or delivered < 0.98 or right < 0.85:
        print(f"{args.calls} calls were not sustained")
        return False
    print(f"{args.calls} calls, {cores:.2f} cores: {args.calls / cores:.0f} a core (target {CALLS_A_CORE})")
    return args.calls / cores >= CALLS_A_CORE


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=CALLS_A_CORE)
    parser.add_argument("--seconds", type=float, default=3 * TURN_SECONDS)
    parser.add_argument("--keys", action="store_true")
    args = parser.parse_args()
    write_app(folder, "zip", APP.format(modes="dtmf" if args.keys else "dtmf voice"))
    with Served(folder, folder / "zip", "--workers", "1", env=os.environ | LOOPBACK_ONLY) as server:
        return asyncio.run(measure(server, args))


if __name__ == "__main__":
    run(main)
