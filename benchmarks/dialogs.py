"""Dialog turns per CPU-second for apps of several shapes, and the memory of a waiting call.

python -m benchmarks.dialogs
"""

import asyncio
import gc
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import cycle, islice

import psutil

from benchmarks.harness import run
from tests.support.needs import ROOT
from tests.support.sip_live import document
from vxml_engine.interpreter.session import Session
from vxml_engine.interpreter.settings import App
from vxml_engine.interpreter.trace import Heard
from vxml_engine.simulator.actions import HangUp, parse_action
from vxml_engine.simulator.channel import TextChannel

SESSIONS, TARGET_KB = 5000, 280
BANK = ROOT / "apps" / "bank" / "index.vxml"

APP_SERVER = """
import asyncio, itertools
from aiohttp import web

PAGE = '''<vxml version="2.1" xmlns="http://www.w3.org/2001/vxml"><var name="serial" expr="{0}"/>
<form><field name="code" type="digits?length=4"><prompt>This is page {0}. Your code?</prompt>
<nomatch>Four digits, please.</nomatch>
<filled><submit next="/" method="post"/></filled></field></form></vxml>'''
serials = itertools.count()

async def page(request):
    await request.read()
    return web.Response(text=PAGE.format(next(serials)), headers={"Set-Cookie": "session=1"})

async def main():
    runner = web.ServerRunner(web.Server(page, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.sleep(300)

asyncio.run(main())
"""


def menu(size):
    choices = "".join(f'<choice next="#m">{name_of(number)}</choice>' for number in range(size))
    return document(f'<menu id="m"><prompt>Which department?</prompt>{choices}</menu>')


def name_of(number):
    return "department " + "".join(chr(97 + int(digit)) for digit in str(number))


def long_form(size):
    fields = "".join(f'<field name="q{n}" type="boolean">Question {n}?</field>' for n in range(size))
    return document(f"<form>{fields}<block><clear/></block></form>")


def heavy_scripts():
    """Each turn loads a 30 KB library afresh, and sorts 1,000 records."""
    library = "".join(
        f"function rule{n}(a) {{ return a * {n} % 97 + (a > {n} ? 1 : 2) }}\n" for n in range(500)
    )
    work = """var rows = []; for (var i = 0; i != 1000; i++) rows.push({key: rule7(i * code) + i % 13});
        rows.sort(function (a, b) { return a.key - b.key });"""
    return document(
        f"""<form id="f"><script><![CDATA[{library}]]></script><field name="code" type="digits?length=4">
        <filled><script>{work}</script><value expr="rows[0].key"/><goto next="#f"/></filled></field></form>"""
    )


def data_each_turn():
    return document(
        """<form><field name="code" type="digits?length=4"><filled><data name="d" src="rows.xml"/>
        <value expr="d.getElementsByTagName('total').item(0).firstChild.data"/>
        <clear/></filled></field></form>"""
    )


@contextmanager
def app_server():
    with subprocess.Popen([sys.executable, "-c", APP_SERVER], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{server.stdout.readline().strip()}/"
        finally:
            server.kill()


async def rate(url, lines, turns):
    actions = iter([parse_action(line) for line in islice(cycle(lines), turns + 1)])
    matches, start = [], []

    async def actor(waiting, listening):
        if len(matches) == 1:  # The first turn loads the app.
            start.append(time.process_time())
        return next(actions, HangUp())

    def trace(event):
        if isinstance(event, Heard):
            matches.append(event.result == "match")

    session = Session(App("bench", url), TextChannel(actor), trace)
    async with session.fetcher:
        ended = await session.run()
    if ended.error or sum(matches) != turns + 1:
        sys.exit(f"{url}: {sum(matches)} of {turns + 1} turns matched; {ended}")
    return turns / (time.process_time() - start[0])


async def kilobytes_a_session():
    """Calls to the bank that have logged in through its subdialog, and wait at its menu."""
    waiting = []

    def start():
        lines = ["/dtmf 4711", "/dtmf 123456"]

        async def actor(kind, listening):
            if lines:
                return parse_action(lines.pop())
            waiting.append(asyncio.Future())
            return await waiting[-1]

        return asyncio.create_task(
            Session(App("bank", BANK.as_uri()), TextChannel(actor), lambda _: None).run()
        )

    async def resident_with(count):
        while len(calls) < count:
            calls.append(start())
            while len(waiting) < len(calls):
                if calls[-1].done():
                    sys.exit(f"a call ended early: {calls[-1].result()}")
                await asyncio.sleep(0)
        gc.collect()
        return psutil.Process().memory_info().rss

    calls = []
    before = await resident_with(1)
    after = await resident_with(SESSIONS + 1)
    for turn in waiting:
        turn.set_result(HangUp())
    await asyncio.gather(*calls)
    return (after - before) / SESSIONS / 1024


async def main(folder):
    size = await kilobytes_a_session()
    print(f"{size:6.0f} KB for each of {SESSIONS:,} waiting calls (target {TARGET_KB})")
    rows = "".join(f'<row id="{n}"><name>Row {n}</name><amount>{n}.50</amount></row>' for n in range(1600))
    (folder / "rows.xml").write_text(f"<rows>{rows}<total>7</total></rows>")
    keys = ["/dtmf 1234", "/dtmf 9876"]
    shapes = {
        "a menu of 10 choices": (menu(10), [name_of(n) for n in range(10)], 3000),
        "a menu of 5,000 choices": (menu(5000), [name_of(n * 7) for n in range(700)], 3000),
        "a form of 10 fields": (long_form(10), ["yes", "/dtmf 2"], 3000),
        "a form of 1,000 fields": (long_form(1000), ["yes", "/dtmf 2"], 3000),
        "heavy scripts": (heavy_scripts(), keys, 200),
        "100 KB of XML data a turn": (data_each_turn(), keys, 100),
    }
    for number, (name, (text, lines, turns)) in enumerate(shapes.items()):
        (path := folder / f"{number}.vxml").write_text(text)
        print(f"{await rate(path.as_uri(), lines, turns):6.0f} turns per CPU-second: {name}")
    with app_server() as url:
        print(f"{await rate(url, keys, 1500):6.0f} turns per CPU-second: a new document over HTTP every turn")
    return size <= TARGET_KB


if __name__ == "__main__":
    run(main)
