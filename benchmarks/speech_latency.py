"""From the end of a caller's speech to the first sound of the reply, over real SIP calls.

    python benchmarks/speech_latency.py [--seconds 40]

Every process of the server is held to one core. Callers say recorded ZIP codes, a third of the time,
and each reply reads the result back, so it is synthesised during the wait. Linux only.
"""

import argparse
import asyncio
import os
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.served import Served, write_app
from tests.support.speech import clips, sound_of
from vxml_engine.sip.caller import Caller
from vxml_engine.speech.pcm import RATE, to_samples

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "speech"
TARGETS = {1: 0.35, 20: 0.5}
APP = """<form id="ask">
  <property name="timeout" value="30s"/>
  <field name="zip" type="digits?length=5">
    <nomatch>Sorry.</nomatch>
    <filled><prompt>Got <value expr="zip.slice(3)"/>, <value expr="++turn"/>.</prompt><clear/></filled>
  </field>
</form><var name="turn" expr="0"/>"""


def utterances():
    """Each without its silences, and its length."""
    for clip in clips(FOLDER, "zip"):
        pcm, end = sound_of(FOLDER, clip), float(clip["speech_end"])
        start = max(0, np.argmax(np.abs(to_samples(pcm)) > 1000) / RATE - 0.15)
        yield pcm[2 * round(start * RATE) : 2 * round((end + 0.2) * RATE)], end - start


async def call(uri, sounds, seconds, seed):
    loop, chooser, delays = asyncio.get_running_loop(), random.Random(seed), []
    async with Caller(uri) as caller:
        await asyncio.sleep(chooser.uniform(0.5, 5))
        stop = loop.time() + seconds
        while (began := loop.time()) < stop:
            pcm, length = chooser.choice(sounds)
            await caller.play(pcm)
            reply = await caller.listen(quiet=0.4)
            delays.append(reply.start - began - length if reply else float("inf"))
            await asyncio.sleep(began + 3 * length - loop.time())
    return delays


async def measure(server, seconds):
    sounds, holds = list(utterances()), True
    processes = [psutil.Process(server.process.pid), *server.workers()]
    for count, target in TARGETS.items():
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        length = seconds * (2 if count == 1 else 1)
        calls = await asyncio.gather(
            *(call(server.uri("zip"), sounds, length, seed) for seed in range(count))
        )
        load = (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / length
        delays = sorted(delay for each in calls for delay in each)
        median, slow = delays[len(delays) // 2], delays[len(delays) * 9 // 10]
        print(
            f"{count} at once: median {median * 1000:.0f} ms (target {target * 1000:.0f}), "
            f"90th percentile {slow * 1000:.0f} ms, {len(delays)} turns, "
            f"{delays.count(float('inf'))} unanswered, {load:.0%} of the core"
        )
        holds &= median <= target
    return 0 if holds else 1


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seconds", type=float, default=40)
args = parser.parse_args()
first, *others = sorted(os.sched_getaffinity(0))
with tempfile.TemporaryDirectory() as name:
    write_app(Path(name), "zip", APP)
    os.sched_setaffinity(0, [first])  # The server inherits it.
    with Served(Path(name), Path(name, "zip"), "--workers", "1") as served:
        os.sched_setaffinity(0, others or [first])
        sys.exit(asyncio.run(measure(served, args.seconds)))
