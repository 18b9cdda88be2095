"""Concurrent bridged transfers: each of SIPp's callers is relayed to an agent, another SIPp, which echoes it.

The server has one core, and the two SIPps have the others. Linux only.

python -m benchmarks.bridged_calls [--calls N] [--seconds N]
"""

import argparse
from functools import partial

from benchmarks.harness import on_one_core, run
from benchmarks.keypad_calls import MANY, PACING_MS, hold_calls
from benchmarks.phones import Media
from tests.support import sipp as s
from tests.support.served import Served, write_app
from tests.support.sip_live import free_port

AGENT = [
    s.expect("INVITE"),
    s.response(200, body=s.audio(), tag=True, retransmit=True),
    s.expect("ACK"),
    s.bye_from_server(),
]


def main(folder, args):
    agent = f"sip:agent@127.0.0.1:{(port := free_port())}"
    write_app(folder, "bridge", f'<form><transfer type="bridge" dest="{agent}"/></form>')
    serve = partial(Served, folder, folder / "bridge", "--workers", "1", "--allow-transfer", agent)
    with on_one_core(serve) as server, s.sipp(folder, AGENT, *MANY, "-rtp_echo", port=port, calls=args.calls):
        where = server.process.pid, server.sip, "bridge"
        load = hold_calls("bridged", folder, *where, args.calls, Media(level=2000), args.seconds)
    return load.sustained and load.pacing <= PACING_MS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=8)
    run(main, parser.parse_args())
