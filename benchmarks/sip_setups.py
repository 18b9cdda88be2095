"""The CPU that signalling takes for 300 set-ups a second from SIPp, without the workers behind it.

Target: a third of a core. python benchmarks/sip_setups.py
"""

import asyncio
import gc
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support import sipp as s
from tests.support.sip_calls import APPS, Call
from vxml_engine.server.telephony.service import Telephony
from vxml_engine.sip.settings import SipSettings

RATE, SECONDS, TARGET = 300, 15, 1 / 3


class Calls:
    async def open(self, host, line, *_):
        return Call(0, line)


async def main(folder):
    telephony = Telephony(SipSettings(listen="127.0.0.1:0"), APPS, Calls())
    await telephony.start()
    options = [telephony.address("menu").partition("@")[2], "-s", "menu", "-r", RATE, "-l", 10 * RATE]
    gc.freeze()  # As the server does.
    started = time.process_time()
    with s.sipp(folder, [s.call(), s.pause(200), s.hang_up(2)], *options, calls=RATE * SECONDS) as process:
        await asyncio.to_thread(process.wait)
    each = (time.process_time() - started) / (RATE * SECONDS)
    await telephony.stop()
    print(f"{each * 1000:.2f} CPU-ms each: {each * RATE:.0%} of a core at {RATE} a second")
    return each * RATE <= TARGET


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(main(Path(folder))))
