"""Calls that complete when a tenth of the SIP messages are lost, each way. Target: 99.5 % of 1,000.

python -m benchmarks.sip_loss
"""

import asyncio
import re

import looptime

from benchmarks.harness import run
from tests.support import sipp as s
from tests.support.served import Served, write_app
from tests.support.sip_live import eventually
from tests.support.sip_loss import lossy_calls

CALLS, LOSS, TARGET = 1000, 0.1, 995
APP = """<form><property name="inputmodes" value="dtmf"/>
<field type="digits?length=9"><prompt timeout="100s">Hello.</prompt></field></form>"""


def in_memory():
    with asyncio.Runner(
        loop_factory=lambda: looptime.patch_event_loop(asyncio.new_event_loop(), noop_cycles=1)
    ) as runner:
        completed, held, wire = runner.run(lossy_calls(CALLS, LOSS))
    print(f"in memory: {completed} of {CALLS} completed; {wire.lost} of {wire.sent} lost; {held} left over")
    return completed >= TARGET and not held


def with_sipp(folder):
    write_app(folder, "hello", APP)
    options = ["-s", "hello", "-r", 50, "-l", CALLS, "-lost", LOSS * 100, "-max_retrans", 10]
    with Served(folder, folder / "hello") as server:
        steps = s.named([s.call(), s.pause(500), s.hang_up(2)])
        with s.sipp(folder, steps, server.sip, *options, calls=CALLS, check=False) as process:
            process.wait(150)
        screen = next(folder.glob("sipp-*.log")).read_text()
        completed = int(re.findall(r"Successful call\D+\d+\D+(\d+)", screen)[-1])
        ended = eventually(lambda: sum(entry["message"] == "call ended" for entry in server.log()))
    print(f"SIPp and vxml serve: {completed} of {CALLS} completed; the server ended {ended}")
    return completed >= TARGET and TARGET <= ended <= CALLS


if __name__ == "__main__":
    run(lambda folder: all([in_memory(), with_sipp(folder)]))
