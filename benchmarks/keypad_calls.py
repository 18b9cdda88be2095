"""Concurrent keypad calls from SIPp: CPU of all the server's processes, pacing, and set-up rate.

Each caller sends RTP throughout, hears prompts, and keys a four-digit entry every 8 seconds. baresip takes
the same calls and plays them a file. Each server has one core, and the callers have the others. Linux only.

python -m benchmarks.keypad_calls [--seconds N] [--scale 0.2] [--only plain baresip]
"""

import argparse
import math
import re
import time
from collections import Counter
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Cpu, on_one_core, run, shares
from benchmarks.phones import ENTRY_SECONDS, Media, Phones, pacing_errors
from tests.support import sipp as s
from tests.support.baresip import baresip
from tests.support.served import Served, write_app
from tests.support.sip_live import eventually
from vxml_engine.media.tones import tone
from vxml_engine.records.database import Database
from vxml_engine.records.history import Filter, History

CORES, PACING_MS, SHARE_OF_BARESIP, SETUPS_A_SECOND = 1.0, 5.0, 0.5, 300
LOADS = {
    "plain": (1000, Media()),
    "srtp": (600, Media(srtp=True)),
    "half": (500, Media()),
    "tones": (200, Media(events=False)),
    "g722": (100, Media("G722")),
}
RAMP_RATE = 50
"""New calls a second, at most. A thousand calls of three minutes would come at six a second."""
BARESIP_CALLS = (250, 100, 50)
"""The first that it sustains is the one compared. It runs out of descriptors at 255."""
APP = """<property name="inputmodes" value="dtmf"/><form><field name="code" type="digits?length=4">
  <prompt>Thank you for calling. To hear the status of an order, please enter the four digit code
  that is printed at the top of your receipt, or stay on the line to hear these choices again.</prompt>
  <filled><prompt>That order has been sent.</prompt><clear/></filled></field></form>"""
MANY = ("-l", 10_000, "-buff_size", 4_000_000)


class Load(NamedTuple):
    calls: int
    cores: Counter
    pacing: float
    sustained: bool

    @property
    def cost(self):
        """Cores for a thousand calls."""
        return 1000 * self.cores.total() / self.calls


def ramp_for(calls):
    """Seconds in which to place them: whole rounds of entries, which spreads those evenly."""
    return ENTRY_SECONDS * math.ceil(calls / RAMP_RATE / ENTRY_SECONDS)


def hold_calls(name, folder, pid, address, user, calls, media, seconds):
    ramp = ramp_for(calls)
    phones, answers = Phones(media.packets(3 * ramp + seconds + 10)), folder / "answers.log"
    steps = [
        s.call(body=media.offer(phones.port), answer=["m=audio.*"]),
        s.pause((ramp + seconds + 3) * 1000),
    ]
    options = ["-s", user, "-r", calls / ramp, *MANY, "-trace_logs", "-log_file", answers]
    with (
        phones.socket,
        s.sipp(folder, [*steps, s.hang_up(2)], address, *options, calls=calls, check=False) as sipp,
    ):
        phones.run(ramp + 2)
        cpu = Cpu(pid)
        arrivals = phones.run(seconds)
        cores = cpu.cores()
        while sipp.poll() is None:
            phones.run(0.2)
    errors, taken = pacing_errors(arrivals), len(phones.samples)
    keys = dict(
        re.findall(r"m=audio (\d+)(?:(?!m=audio).)*?inline:([\w+/]+)", answers.read_text(), re.DOTALL)
    )
    hearing = sum(
        media.is_sound(packets, keys.get(str(port))) for (_, port), packets in phones.samples.items()
    )
    delivered = (len(errors) + taken) / (taken * seconds * 50)
    load = Load(
        taken, cores, np.percentile(errors, 99), not sipp.returncode and hearing == calls and delivered > 0.99
    )
    print(
        f"{name}, {taken} of {calls} calls taken: {shares(cores)}, or {load.cost:.2f} a thousand\n"
        f"  pacing error {np.median(errors):.2f} ms (median), {load.pacing:.2f} ms (99th percentile); "
        f"{delivered:.1%} of packets came; {hearing} callers heard sound"
    )
    return load


def serve(folder):
    write_app(folder, "keypad", APP)
    return Served(folder, folder / "keypad", "--workers", "1")


def our_load(name, folder, calls, media, seconds):
    with on_one_core(partial(serve, folder)) as server:
        load = hold_calls(name, folder, server.process.pid, server.sip, "keypad", calls, media, seconds)
        eventually(lambda: not server.health()[1]["calls"])
    with closing(Database(None, server.data)) as database:
        timelines = [call["events"] for call in History(database).all(Filter(), events=True)]
    entries = [sum(event.get("result") == "match" for event in events) for events in timelines]
    print(f"  {len(entries)} records, with at least {min(entries)} entries understood in each")
    keyed = len(entries) == calls and min(entries) >= 1 + seconds // ENTRY_SECONDS
    return load._replace(sustained=load.sustained and keyed)


def baresip_load(folder, calls, seconds):
    sound = np.frombuffer(tone(ramp_for(calls) + ENTRY_SECONDS + seconds, 440), np.int16)
    settings = {"account": ";answermode=auto;audio_codecs=pcmu", "config": "call_max_calls 10000\n"}
    with on_one_core(partial(baresip, folder, **settings, sound=sound, record=False)) as phone:
        return hold_calls("baresip", folder, phone.pid, phone.sip, "softphone", calls, Media(), seconds)


def setups(folder, rate, seconds, one_core):
    steps = [s.call(), s.pause(200), s.hang_up(2)]
    with on_one_core(partial(serve, folder)) if one_core else serve(folder) as server:
        options = [server.sip, "-s", "keypad", *MANY, "-rtp_echo"]
        with s.sipp(folder, steps, *options, calls=5):  # The first call loads the app.
            pass
        cpu, started = Cpu(server.process.pid), time.monotonic()
        with s.sipp(folder, steps, *options, "-r", rate, calls=rate * seconds, check=False) as sipp:
            completed = not sipp.wait()
        cores, reached = cpu.cores(), rate * seconds / (time.monotonic() - started - 0.2)
    print(
        f"{reached:.0f} set-ups a second on {'one core' if one_core else 'all cores'}: {shares(cores)}, "
        f"or {1000 * cores.total() / reached:.1f} ms each; {'all' if completed else 'NOT all'} completed"
    )
    return completed and reached >= 0.97 * rate


def main(folder, args):
    def place(name):
        (folder / name).mkdir()
        return folder / name

    loads, met = {}, {}
    for name, (calls, media) in LOADS.items():
        if name in args.only:
            load = loads[name] = our_load(name, place(name), round(calls * args.scale), media, args.seconds)
            met[name] = load.sustained and load.cores.total() <= CORES and load.pacing <= PACING_MS
    if "baresip" in args.only:
        for calls in BARESIP_CALLS:
            if (
                peer := baresip_load(place(f"peer-{calls}"), round(calls * args.scale), args.seconds)
            ).sustained:
                break
        # A server that falls behind sends less, which would flatter its cost.
        if ours := next(
            (loads[name] for name in ("plain", "half") if name in loads and loads[name].sustained), None
        ):
            print(f"one of {ours.calls} calls takes {ours.cost / peer.cost:.2f} of baresip's CPU a call")
        met["baresip"] = bool(ours) and peer.sustained and ours.cost <= SHARE_OF_BARESIP * peer.cost
    if "setups" in args.only:
        for name, one_core in {"setups": False, "setups on one core": True}.items():
            met[name] = setups(place(name), round(SETUPS_A_SECOND * args.scale), args.seconds, one_core)
    print("missed:", ", ".join(name for name in met if not met[name]) or "nothing")
    return all(met.values())


if __name__ == "__main__":
    parts = [*LOADS, "baresip", "setups"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=8)
    parser.add_argument("--scale", type=float, default=1, help="of every load; the targets are for 1")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    run(main, parser.parse_args())
