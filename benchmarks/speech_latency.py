"""From the end of a caller's speech to the first sound of the reply, over real SIP calls.

    python -m benchmarks.speech_latency [--seconds 40]

Every process of the server is held to one core. Callers say recorded ZIP codes, a third of the time,
and each reply reads the result back, so it is synthesised during the wait. Linux only.
"""

import argparse
import asyncio
import random

import numpy as np

from benchmarks.harness import Cpu, on_one_core, run
from tests.support.needs import shared
from tests.support.served import Served, write_app
from tests.support.speech import clips, sound_of
from vxml_engine.sip.caller import Caller
from vxml_engine.speech.pcm import RATE, to_samples

FOLDER = shared("speech")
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
    for count, target in TARGETS.items():
        cpu = Cpu(server.process.pid)
        length = seconds * (2 if count == 1 else 1)
        calls = await asyncio.gather(
            *(call(server.uri("zip"), sounds, length, seed) for seed in range(count))
        )
        load = cpu.cores().total()
        delays = sorted(delay for each in calls for delay in each)
        median, slow = delays[len(delays) // 2], delays[len(delays) * 9 // 10]
        print(
            f"{count} at once: median {median * 1000:.0f} ms (target {target * 1000:.0f}), "
            f"90th percentile {slow * 1000:.0f} ms, {len(delays)} turns, "
            f"{delays.count(float('inf'))} unanswered, {load:.0%} of the core"
        )
        holds &= median <= target
    return holds


def main(folder, seconds):
    write_app(folder, "zip", APP)
    with on_one_core(lambda: Served(folder, folder / "zip", "--workers", "1")) as server:
        return asyncio.run(measure(server, seconds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=40)
    run(main, parser.parse_args().seconds)
