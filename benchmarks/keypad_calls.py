"""Concurrent keypad calls from SIPp to `vxml serve`: CPU of all its processes, pacing, and set-up rate.

Each caller sends RTP throughout, hears prompts, and keys a four-digit entry every 8 seconds.
It needs Linux, SIPp, and root (for SIPp to play a capture).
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
from itertools import pairwise
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.capture import write_capture
from tests.support.served import Served, write_app
from vxml_engine.records.database import Database
from vxml_engine.records.history import Filter, History

CORES_A_THOUSAND, PACING_MS, SETUPS_A_SECOND = 1.0, 5.0, 300
ENTRY_SECONDS, PROBES, SO_TIMESTAMPNS = 8, 8, 35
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
{action}<pause/>
<send retrans="500"><![CDATA[
BYE {headers}[peer_tag_param]
CSeq: 2 BYE
Content-Length: 0
]]></send>
<recv response="200"/></scenario>"""
PLAY = '<nop><action><exec play_pcap_audio="caller.pcap"/></action></nop>'


def sipp(server, folder, calls, rate, seconds, port="[media_port]", action=""):
    scenario = folder / f"{calls}-{rate}.xml"
    scenario.write_text(SCENARIO.format(headers=HEADERS, port=port, action=action))
    options = f"-m {calls} -l {calls} -r {rate} -d {seconds * 1000:.0f} -i 127.0.0.1 -nostdin -timeout 300"
    command = ["sipp", "-sf", scenario, *options.split(), "-buff_size", "4000000", server.sip]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)


def cpu_seconds(server):
    processes = {"main": [psutil.Process(server.process.pid)]}
    processes |= {kind: server.workers(kind) for kind in ("media", "dialog", "synthesis", "recognition")}
    return {kind: sum(sum(each.cpu_times()[:2]) for each in group) for kind, group in processes.items()}


def spent(server, before, per):
    used = {kind: (seconds - before[kind]) / per for kind, seconds in cpu_seconds(server).items()}
    return sum(used.values()), ", ".join(f"{kind} {share:.2f}" for kind, share in used.items())


def pacing_errors(probe, seconds):
    """How far each gap between a stream's packets is from 20 ms, by the kernel's clock."""
    arrivals, start = defaultdict(list), time.time()
    while time.time() < start + seconds:
        packet, [(_, _, stamp)], _, _ = probe.recvmsg(2048, 64)
        whole, nanoseconds = struct.unpack("ll", stamp)
        if (at := whole + nanoseconds / 1e9) > start:
            arrivals[packet[8:12]].append(at)
    return [abs((b - a) * 1000 - 20) for times in arrivals.values() for a, b in pairwise(times)]


def steady_load(server, folder, calls, seconds):
    ramp = ENTRY_SECONDS  # So that the callers' entries are spread evenly.
    length = ramp + seconds + 3
    entries = dict.fromkeys(range(ENTRY_SECONDS * 25, length * 50, ENTRY_SECONDS * 50), "1234")
    write_capture(folder / "caller.pcap", bytes(16000 * length), entries)
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        probe.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        probe.settimeout(10)
        callers = [sipp(server, folder, calls, calls / ramp, length, action=PLAY)]
        time.sleep(ramp)
        callers.append(sipp(server, folder, PROBES, 50, seconds + 3, probe.getsockname()[1]))
        time.sleep(2)
        before, live = cpu_seconds(server), server.health()[1]["calls"]
        errors = pacing_errors(probe, seconds)
        cores, parts = spent(server, before, seconds)
    completed = not any([caller.wait() for caller in callers])  # noqa: C419 (wait for all)
    pacing = statistics.quantiles(errors, n=100)[98]
    time.sleep(2)
    turns = statistics.median(call["turns"] for call in History(Database(None, server.data)).all(Filter()))
    print(f"{live} calls: {cores:.2f} cores ({parts}); {turns:g} entries a call; all completed: {completed}")
    print(f"pacing error: median {statistics.median(errors):.2f} ms, 99th percentile {pacing:.2f} ms")
    busy = completed and live >= calls and turns >= len(entries) - 1
    return busy and cores <= CORES_A_THOUSAND * calls / 1000 and pacing <= PACING_MS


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
