"""50,000 calls from SIPp, with hang-ups at random moments and an app server that stalls and fails.

After each round, once the server is idle, it must have no more tasks than before the first call, and no more
sockets than after the first round, in which its workers connect to each other.
Its memory must be level over the second half, and each call must have exactly one record.

python -m benchmarks.soak [--calls N] [--rate N]
"""

import argparse
import asyncio
import random
import re
import time
from collections import Counter
from contextlib import closing
from functools import partial
from typing import NamedTuple

import psutil
from aiohttp import web

from benchmarks.harness import by_process, run
from tests.support import sipp as s
from tests.support.served import Served, until
from tests.support.sip_live import document
from tests.support.web import Api
from vxml_engine.records.database import Database
from vxml_engine.records.history import Filter, History
from vxml_engine.sip.transaction import TIMEOUT

ROUNDS, BYTES_A_CALL, CANCELLING = 10, 200, 0.1
PAGE = """<property name="inputmodes" value="{modes}"/><var name="serial" expr="{serial}"/>
  <catch event="connection.disconnect.hangup"><submit next="last" namelist="serial" method="post"/></catch>
  <form><field name="key" type="digits?length=1"><prompt>Please press a key. {value}</prompt>
  <filled><submit next="{next}" namelist="key" method="post"/></filled></field></form>"""
SETTINGS = """workers = 1
defaults.properties.fetchtimeout = "1.5s"
apps.never.properties.fetchtimeout = "4s"
"""
LAST = document("<form><block><exit/></block></form>")


class Level(NamedTuple):
    megabytes: Counter
    sockets: Counter
    tasks: Counter


def exceeds(levels, now):
    """`levels` are those before the first call, and after each round so far."""
    return not (now.tasks <= levels[0].tasks and now.sockets <= [*levels, now][1].sockets)


class Site:
    """One request in five goes wrong, and the page `never` is never sent."""

    def __init__(self):
        self._chance = random.Random(1)

    async def answer(self, request):
        chance = self._chance
        page = PAGE.format(
            modes="dtmf voice" if chance.random() < 0.01 else "dtmf",
            serial=chance.getrandbits(30),
            value='<value expr="serial % 100"/>' if chance.random() < 0.05 else "",
            next=chance.choice(["page", "page", "last"]),
        )
        page = LAST if request.path == "/last" else document(page)
        await request.read()
        fault = chance.choice(["slow", "stall", "500", "cut", "broken", *[None] * 20])
        match "stall" if request.path == "/never" else fault:
            case "slow":
                await asyncio.sleep(chance.random())
            case "stall":
                await asyncio.Future()
            case "500":
                return web.Response(status=500)
            case "cut":
                request.transport.abort()
            case "broken":
                page = page[: len(page) // 2]
        return web.Response(text=page, headers={"Set-Cookie": f"visit={chance.random()}"})


def some_time(milliseconds):
    return f'<pause distribution="uniform" min="0" max="{milliseconds}"/>'


def talking():
    """Two keys and a BYE. At any moment the server's own BYE may come first."""
    ours = [
        some_time(600),
        s.keys("1", 2),
        some_time(600),
        s.keys("2", 3),
        some_time(600),
        s.request("BYE", 4),
    ]
    ours.append(s.expect(200, options='next="end"'))
    # Any of our three requests that crosses it gets 481, which may overtake it.
    crossed = [f'<recv optional="true" response="481" response_txn="t{each}"/>' for each in (2, 3, 4)]
    theirs = ['<label id="_unexp.main"/>', *crossed, s.bye_from_server()]
    # Without this variable, any other unexpected message overflows SIPp's stack.
    once = '<nop><action><assign assign_to="_unexp.retaddr" value="0"/></action></nop>'
    used = '<Reference variables="_unexp.retaddr"/>'
    return s.named([once, s.call(), *ours, *theirs, '<label id="end"/>', used])


def place_calls(folder, server, name, calls, rate):
    """Gives each call's caller, and what SIPp found amiss."""

    def sipp(steps, app, share, *options):
        steps = steps.replace("+15550100", f"{name}-{app}-[call_number]")
        steps = steps.replace(' retrans="500"', "")  # Nothing is lost here, and repeats confuse SIPp.
        pace = ("-r", rate * share, "-l", round(1.5 * rate * share))  # A slow machine gets calls more slowly.
        options = (server.sip, "-s", app, *pace, "-buff_size", 4_000_000, *options)
        errors = ("-trace_err", "-error_file", folder / f"{name}-{app}.errors")
        callers.extend(f"{name}-{app}-{number + 1}" for number in range(round(calls * share)))
        return s.sipp(folder, steps, *options, *errors, calls=round(calls * share), check=False)

    callers = []
    with (
        sipp(talking(), "page", 1 - CANCELLING, "-rtp_echo") as most,
        sipp(s.cancelled(some_time(300)), "never", CANCELLING, "-pause_msg_ign") as others,
    ):
        if not any([most.wait(), others.wait()]):
            return callers, []
    errors = "".join(path.read_text() for path in folder.glob(f"{name}-*.errors"))
    return callers, re.findall(r"Aborting call.*", errors) or ["SIPp failed"]


async def level(server, site_port):
    def sockets(process):  # Idle connections to the site are pooled for a while.
        kept = (each for each in process.net_connections("all") if each.status == psutil.CONN_ESTABLISHED)
        pooled = sum(site_port in each.raddr[1:] or http_port in each.laddr[1:] for each in kept)
        return len(process.net_connections("all")) - pooled

    http_port = int(server.http.rpartition(":")[2])
    async with Api(server.http) as api:
        tasks = re.findall(r'vxml_tasks\{kind="(\w+)"\} (\d+)', await api.get("/metrics"))
    memory = by_process(server.process.pid, lambda process: process.memory_info().rss / 1e6)
    return Level(memory, by_process(server.process.pid, sockets), Counter({k: int(n) for k, n in tasks}))


async def settled(server, site_port, exceeds):
    """The level when no call is left. A BYE that SIPp leaves unanswered is repeated until its timeout."""
    await until(lambda: not server.health()[1]["calls"], 90)
    deadline = time.monotonic() + TIMEOUT + 5
    await asyncio.sleep(0.6)  # Workers report their tasks twice a second.
    while exceeds(now := await level(server, site_port)) and time.monotonic() < deadline:
        await asyncio.sleep(0.3)
    return now


async def soak(folder, calls, rate, rounds=ROUNDS):
    """Gives the level at first and after each round, the callers, the records and the faults."""
    runner = web.ServerRunner(web.Server(Site().answer, access_log=None, handler_cancellation=True))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    port, levels, callers, faults = runner.addresses[0][1], [], [], []
    apps = [f"http://127.0.0.1:{port}/{name}" for name in ("page", "never")]
    (folder / "vxml.toml").write_text(SETTINGS)
    server = await asyncio.to_thread(Served, folder, *apps, "--config", folder / "vxml.toml")
    with server:
        # At first the dialog worker is still reading the apps' prompts.
        levels.append(await settled(server, port, lambda now: now.tasks["dialog"] != 1))
        for number in range(rounds):
            placed, amiss = await asyncio.to_thread(
                place_calls, folder, server, number, calls // rounds, rate
            )
            callers, faults = callers + placed, faults + amiss
            levels.append(now := await settled(server, port, partial(exceeds, levels)))
            counts = f"{now.sockets.total()} sockets, {now.tasks.total()} tasks"
            parts = ", ".join(f"{kind} {size:.1f}" for kind, size in now.megabytes.items())
            print(f"{len(callers):6} calls: {counts}, {now.megabytes.total():.1f} MB ({parts})", flush=True)
        faults += [line for line in server.log() if "fault" in line["message"] or "worker" in line["message"]]
    await runner.cleanup()
    with closing(Database(None, server.data)) as database:
        return levels, callers, list(History(database).all(Filter())), faults


def failures(levels, callers, records, faults):
    """Of all but memory."""
    recorded = Counter(re.search(r"\d+-\w+-\d+", record["caller"])[0] for record in records)
    missing, extra = Counter(callers) - recorded, recorded - Counter(callers)
    found = {
        f"{missing.total()} calls have no record, such as {next(iter(missing), '')}": missing,
        f"{extra.total()} records are too many": extra,
        f"sockets or tasks are not level: {levels}": any(exceeds(levels, each) for each in levels[1:]),
        "the server reports no tasks": not levels[0].tasks,
        f"SIPp or the server logged {len(faults)} faults, such as {faults[:3]}": faults,
    }
    return [text for text, failed in found.items() if failed]


async def main(folder, args):
    levels, callers, records, faults = await soak(folder, args.calls, args.rate)
    print(f"{len(records)} records:", dict(Counter(record["reason"] for record in records).most_common()))
    halfway, last = (levels[each].megabytes.total() for each in (ROUNDS // 2, -1))
    growth = (last - halfway) * 1e6 / (len(callers) / 2)
    print(f"memory over the second half: {growth:+.0f} bytes a call (target {BYTES_A_CALL})")
    print(*(failed := failures(levels, callers, records, faults)), sep="\n")
    # A short run ends before the caches, and the 32 seconds of finished transactions, have filled.
    return not failed and (growth <= BYTES_A_CALL or args.calls < parser.get_default("calls"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=50_000)
    parser.add_argument(
        "--rate", type=int, default=150, help="new calls a second; two cores refuse some at 200"
    )
    run(main, parser.parse_args())
