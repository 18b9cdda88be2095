"""The HTTP API of `vxml serve`: history pages among a million calls, export, deploys and text turns.

Beside each figure is the longest that a SIP OPTIONS waited for its answer meanwhile.

python -m benchmarks.http_api [--calls N]
"""

import argparse
import asyncio
import os
import socket
import statistics
import time
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime
from itertools import count

from sqlalchemy import text

from benchmarks.harness import run
from benchmarks.history import FILL, PAGE_TARGET
from tests.support.needs import ROOT
from tests.support.records import START
from tests.support.served import Served
from tests.support.sip_live import document
from tests.support.web import Api, zipped
from vxml_engine.records.database import Database

OPTIONS = (
    "OPTIONS sip:ping@127.0.0.1 SIP/2.0\r\nVia: SIP/2.0/UDP 127.0.0.1;rport;branch=z9hG4bK{0}\r\n"
    "From: <sip:a@127.0.0.1>;tag=1\r\nTo: <sip:ping@127.0.0.1>\r\nCall-ID: {0}\r\nCSeq: 1 OPTIONS\r\n"
    "Max-Forwards: 70\r\nContent-Length: 0\r\n\r\n"
)
ASKING = """<form><field name="word"><prompt>Which?</prompt><option>hotel</option><option>airline</option>
  <filled>{}</filled></field></form>"""
_pings = count()


def ping(server, waits, running):
    host, port = server.sip.rsplit(":", 1)
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.settimeout(10)
        while running:
            started = time.perf_counter()
            sock.sendto(OPTIONS.format(next(_pings)).encode(), (host, int(port)))
            sock.recv(4096)
            waits.append(time.perf_counter() - started)
            time.sleep(0.01)


@asynccontextmanager
async def timed(server, name):
    """The block may add figures to the list that it gets."""
    waits, running, figures = [0], [True], []
    pinging = asyncio.create_task(asyncio.to_thread(ping, server, waits, running))
    started = time.perf_counter()
    try:
        yield figures
    finally:
        running.clear()
    elapsed = time.perf_counter() - started
    await pinging
    print(
        f"{name}: {', '.join(figures) or f'{elapsed:.2f} s'} (SIP waited {max(waits) * 1000:.0f} ms at most)"
    )


async def slowest_page(api, calls):
    middle = datetime.fromtimestamp(START - calls / 2, UTC).isoformat()
    filters = [
        {},
        {"app": "bank"},
        {"app": "bank", "version": 2, "reason": "error"},
        {"app": "bank", "reason": "transfer"},
        {"caller": "+15557919"},
        {"callee": "800", "app": "app7"},
        {"app": "app7", "until": middle},
        {"cursor": f"{START - calls / 2}_z"},
    ]
    medians = []
    for each in filters:
        times = []
        for _ in range(5):
            started = time.perf_counter()
            await api.get("/api/calls", params=each)
            times.append(time.perf_counter() - started)
        medians.append(statistics.median(times))
    return max(medians)


async def measure(server, calls):
    small = zipped({"index.vxml": document(ASKING.format("<clear/>"))})
    pages = {f"{n}.vxml": document(ASKING.format(f'<goto next="{(n + 1) % 500}.vxml"/>')) for n in range(500)}
    sounds = {f"{n}.ul": os.urandom(100_000) for n in range(800)}
    large = zipped({"index.vxml": pages["0.vxml"], **pages, **sounds})
    async with Api(server.http) as api:
        async with timed(server, f"the slowest history page among {calls:,} calls") as figures:
            figures.append(f"{(slowest := await slowest_page(api, calls)) * 1000:.1f} ms")
        async with timed(server, "the first deploy, which starts a worker"):
            await api.deploy("small", small)
        async with timed(server, "a deploy of one document"):
            await api.deploy("small", small)
        async with timed(server, "a rollback"):
            await api.post("/api/apps/small/rollback")
        async with timed(server, f"a deploy of 500 documents, in {len(large) / 1e6:.0f} MB"):
            await api.deploy("large", large)
        async with timed(server, "its graph"):
            await api.get("/api/apps/large/graph")
        async with timed(server, "CSV export") as figures:
            started, rows = time.perf_counter(), 0
            async with api.http.get("/api/calls/export?format=csv&app=bank&version=1") as response:
                async for chunk in response.content.iter_any():
                    rows += chunk.count(b"\n")
            figures.append(f"{rows / (time.perf_counter() - started):,.0f} rows a second")
        async with timed(server, "a turn of a text call") as figures:
            started = time.perf_counter()
            await api.chat("small", *["hotel"] * 1000, "/hangup")
            figures.append(f"{time.perf_counter() - started:.2f} ms")
    return slowest <= PAGE_TARGET


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000)
    calls = parser.parse_args().calls
    with closing(Database(None, folder / "data")) as database:
        with database.transaction() as connection:
            connection.execute(text(FILL.format(count=calls, start=START)))
        database.analyze()
    environment = os.environ | {"VXML_RECORDS__RETENTION_DAYS": "0"}
    with Served(folder, ROOT / "apps" / "travel", "--workers", "1", env=environment) as server:
        return asyncio.run(measure(server, calls))


if __name__ == "__main__":
    run(main)
