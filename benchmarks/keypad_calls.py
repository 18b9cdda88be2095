"""Concurrent keypad calls from SIPp to `vxml serve`: CPU of all its processes, pacing, and set-up rate.

Each caller sends RTP throughout, hears prompts, and keys a four-digit entry every 8 seconds.
It needs Linux and SIPp. The callers' RTP comes from this script: SIPp sends keys only from a raw socket
for each call, and the kernel copies every packet to all of those.
"""

import argparse
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.served import Served, write_app
from vxml_engine.media.keys import event_payloads
from vxml_engine.media.packets import HEADER
from vxml_engine.records.database import Database
from vxml_engine.records.history import Filter, History

CORES_A_THOUSAND, PACING_MS, SETUPS_A_SECOND = 1.0, 5.0, 300
ENTRY_FRAMES, SO_TIMESTAMPNS = 400, 35
APP = """<property name="inputmodes" value="dtmf"/><form><field name="code" type="digits?length=4">
  <prompt>Thank you for calling. To hear the status of an order, please enter the four digit code
  that is printed at the top of your receipt, or stay on the line to hear these choices again.</prompt>
  <filled><prompt>That order has been sent.</prompt><clear/></filled></field></form>"""
HEADERS = """sip:keypad@[remote_ip]:[remote_port] SIP/2.0
Via: SIP/2.0/UDP [local_ip]:[local_port];branch=[branch]
From: <sip:sipp@[local_ip]>;tag=[call_number]
Call-ID: [call_id]
Contact: <sip:sipp@[local_ip]:[local_port]>
Max-Forwards: 70
To: <sip:keypad@[remote_ip]>"""
SCENARIO = """<?xml version="1.0"?><scenario name="keypad">
<send retrans="500"><![CDATA[
INVITE {headers}
CSeq: 1 INVITE
Content-Type: application/sdp
Content-Length: [len]

v=0
o=- 1 1 IN IP4 127.0.0.1
s=-
c=IN IP4 127.0.0.1
t=0 0
m=audio {port} RTP/AVP 0 101
a=rtpmap:101 telephone-event/8000
]]></send>
<recv response="100" optional="true"/><recv response="180" optional="true"/><recv response="200"/>
<send><![CDATA[
ACK {headers}[peer_tag_param]
CSeq: 1 ACK
Content-Length: 0
]]></send>
<pause/>
<send retrans="500"><![CDATA[
BYE {headers}[peer_tag_param]
CSeq: 2 BYE
Content-Length: 0
]]></send>
<recv response="200"/></scenario>"""


def sipp(server, folder, calls, rate, seconds, port="[media_port]"):
    scenario = folder / f"{calls}-{rate}.xml"
    scenario.write_text(SCENARIO.format(headers=HEADERS, port=port))
    options = f"-m {calls} -l {calls} -r {rate} -d {seconds * 1000:.0f} -i 127.0.0.1 -nostdin -timeout 300"
    command = ["sipp", "-sf", scenario, *options.split(), "-buff_size", "4000000", server.sip]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def cpu_seconds(server):
    processes = {"main": [psutil.Process(server.process.pid)]}
    processes |= {kind: server.workers(kind) for kind in ("media", "dialog", "synthesis", "recognition")}
    return {kind: sum(sum(each.cpu_times()[:2]) for each in group) for kind, group in processes.items()}


def spent(server, before, per):
    used = {kind: (seconds - before[kind]) / per for kind, seconds in cpu_seconds(server).items()}
    return sum(used.values()), ", ".join(f"{kind} {share:.2f}" for kind, share in used.items())


class Phones:
    """The media of every caller, on one socket: each packet is echoed, or answered with a key's event."""

    def __init__(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self.socket.setblocking(False)
        self.counts = defaultdict(int)
        self.events = {
            ENTRY_FRAMES // 2 + 15 * place + step: (step, payload)
            for place, key in enumerate("1234")
            for step, payload in enumerate(event_payloads(key))
        }

    def run(self, seconds):
        """Gives the kernel's arrival times of each stream's packets."""
        arrivals, end = defaultdict(list), time.monotonic() + seconds
        while time.monotonic() < end:
            try:
                packet, [(_, _, stamp)], _, source = self.socket.recvmsg(256, 32)
            except BlockingIOError:
                time.sleep(0.002)  # Waking this process for each packet would count as the server's CPU.
                continue
            arrivals[source].append(stamp)
            self.counts[source] += 1
            if event := self.events.get(self.counts[source] % ENTRY_FRAMES):
                step, payload = event
                _, _, sequence, timestamp, ssrc = HEADER.unpack_from(packet)
                packet = HEADER.pack(0x80, 101, sequence, timestamp - step * 160, ssrc) + payload
            self.socket.sendto(packet, source)
        return arrivals.values()


@contextmanager
def on_cores_of_their_own(server):
    """All of the server on one core, and the callers on another."""
    callers = psutil.Process()
    cores, ours = callers.cpu_affinity(), [psutil.Process(server.process.pid), *server.workers()]
    for process in ours:
        process.cpu_affinity(cores[:1])
    callers.cpu_affinity(cores[-1:])
    yield
    for process in (callers, *ours):
        process.cpu_affinity(cores)


def steady_load(server, folder, calls, seconds):
    ramp, phones = ENTRY_FRAMES / 50, Phones()  # The ramp spreads the callers' entries evenly.
    with phones.socket, on_cores_of_their_own(server):
        caller = sipp(server, folder, calls, calls / ramp, ramp + seconds + 2, phones.socket.getsockname()[1])
        phones.run(ramp + 1)
        before, live = cpu_seconds(server), server.health()[1]["calls"]
        arrivals = phones.run(seconds)
        cores, parts = spent(server, before, seconds)
        phones.run(ramp)
    completed = not caller.wait()
    times = ([ms(stamp) for stamp in stamps] for stamps in arrivals)
    errors = [abs(b - a - 20) for stream in times for a, b in pairwise(stream)]
    pacing, delivered = statistics.quantiles(errors, n=100)[98], len(errors) / (calls * seconds * 50)
    turns = statistics.median(call["turns"] for call in History(Database(None, server.data)).all(Filter()))
    print(f"{live} calls: {cores:.2f} cores ({parts}); {turns:g} entries a call; all completed: {completed}")
    print(f"pacing error: median {statistics.median(errors):.2f} ms, 99th percentile {pacing:.2f} ms")
    print(f"packets: {delivered:.1%} of those due")
    busy = completed and live == calls and delivered > 0.98 and turns >= (ramp + seconds) // ramp
    return busy and cores <= CORES_A_THOUSAND * calls / 1000 and pacing <= PACING_MS


def ms(stamp):
    whole, nanoseconds = struct.unpack("ll", stamp)
    return whole * 1000 + nanoseconds / 1e6


def setups(server, folder, seconds):
    count, before, start = SETUPS_A_SECOND * seconds, cpu_seconds(server), time.monotonic()
    completed = not sipp(server, folder, count, SETUPS_A_SECOND, 0.2).wait()
    rate = count / (time.monotonic() - start - 0.2)
    cost, parts = spent(server, before, count / 1000)
    print(f"{rate:.0f} set-ups a second: {cost:.2f} ms of CPU each ({parts}); all completed: {completed}")
    return completed and rate >= SETUPS_A_SECOND * 0.97


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=16)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_app(folder := Path(name), "keypad", APP)
        with Served(folder, folder / "keypad", "--workers", "1") as server:
            met = [
                steady_load(server, folder, args.calls, args.seconds),
                setups(server, folder, args.seconds),
            ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
